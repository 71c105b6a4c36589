// JSON.parse, except that a number which a double would round becomes a string. The API takes either.
export function parseExactly(text) {
  JSON.parse(text);
  const isSafe = (number) => number.replace(/\D/g, "").length <= 15 && !/e[+-]?\d{3}/i.test(number);
  const quoteLong = (token) => (token[0] === '"' || isSafe(token) ? token : `"${token}"`);
  return JSON.parse(text.replace(/"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g, quoteLong));
}
