// A call as source text. Each reads its token from the environment, so none is ever in the text.

const WIDTH = 76;

// JSON's string escapes mean the same in JavaScript and Python. Characters that are unseen, or that reorder what is
// shown, are spelt out, so that what gets pasted is what it looks like.
const UNSEEN = /[\u007f-\u009f\u00ad\u061c\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff]/g;
const quoted = (text) => JSON.stringify(text).replace(UNSEEN, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);

const JSON_STYLE = { step: "  ", word: String, key: quoted };
// In an object literal, a plain "__proto__" sets the prototype.
const JAVASCRIPT_STYLE = { ...JSON_STYLE, key: (key) => (key === "__proto__" ? `[${quoted(key)}]` : quoted(key)) };
const PYTHON_STYLE = { step: "    ", word: (value) => ({ true: "True", false: "False", null: "None" })[value] ?? String(value), key: quoted };

function literal(value, style, indent = "") {
  if (typeof value === "string") return quoted(value);
  if (value === null || typeof value !== "object") return style.word(value);
  const inner = indent + style.step;
  const isList = Array.isArray(value);
  const items = Object.entries(value).map(([key, item]) => (isList ? "" : `${style.key(key)}: `) + literal(item, style, inner));
  const [open, close] = isList ? "[]" : "{}";
  const line = items.join(", ");
  return indent && line.length < WIDTH && !line.includes("\n")
    ? open + line + close
    : `${open}\n${inner}${items.join(`,\n${inner}`)}\n${indent}${close}`;
}

const shellWord = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function curl(url, request, needsToken) {
  return [
    `curl --fail-with-body --globoff ${shellWord(url)}`,
    needsToken && '-H "Authorization: Bearer $SHASTA_TOKEN"',
    "-H 'Content-Type: application/json'",
    `--data-raw ${shellWord(literal(request, JSON_STYLE))}`,
  ]
    .filter(Boolean)
    .join(" \\\n  ");
}

function javascript(url, request, needsToken) {
  const authorization = needsToken ? ", Authorization: `Bearer ${process.env.SHASTA_TOKEN}`" : "";
  return `const request = ${literal(request, JAVASCRIPT_STYLE)};
const response = await fetch(${quoted(url)}, {
  method: "POST",
  headers: { "Content-Type": "application/json"${authorization} },
  body: JSON.stringify(request),
});
const answer = await response.json();
if (!response.ok) throw new Error(answer.error.message);
console.log(JSON.stringify(answer));`;
}

function python(url, request, needsToken) {
  const authorization = needsToken ? ', "Authorization": "Bearer " + os.environ["SHASTA_TOKEN"]' : "";
  return `import json
${needsToken ? "import os\n" : ""}import urllib.request

request = ${literal(request, PYTHON_STYLE)}
headers = {"Content-Type": "application/json"${authorization}}
call = urllib.request.Request(${quoted(url)}, json.dumps(request).encode(), headers)
with urllib.request.urlopen(call) as response:
    answer = json.load(response)
print(json.dumps(answer))`;
}

export const SNIPPETS = { curl, JavaScript: javascript, Python: python };
