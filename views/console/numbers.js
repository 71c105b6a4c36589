// Values as people read them. An INT or a DECIMAL arrives as a string, and never passes through a double.

export const isNumeric = ({ type }) => type === "int" || type === "decimal" || type === "float";

export const grouped = (number) => String(number).replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));

const floats = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4, maximumFractionDigits: 2, roundingPriority: "morePrecision" });

// A dimension may be an id or a year, so it stays as it is. Only the fraction of a FLOAT measure is shortened.
export function cellText(value, { type, kind }) {
  if (value === null) return "NULL";
  if (type.startsWith("timestamp")) return value.replace("T", " ");
  if (kind !== "measure" || !isNumeric({ type })) return String(value);
  if (typeof value === "string") return grouped(value);
  return value && (Math.abs(value) < 1e-6 || Math.abs(value) >= 1e21) ? String(value) : floats.format(value);
}

// Where a value lies on a chart, or null.
export const magnitude = (value) => (value !== null && Number.isFinite(Number(value)) ? Number(value) : null);

export const counted = (count, noun) => `${grouped(count)} ${noun}${Number(count) === 1 ? "" : "s"}`;

export function milliseconds(ms) {
  if (ms < 0.001) return ms ? "<0.001 ms" : "0 ms";
  return `${grouped(ms.toFixed(ms < 1 ? 3 : ms < 100 ? 1 : 0))} ms`;
}

export const positionsOf = (columns, kind) => columns.flatMap((column, i) => (column.kind === kind ? [i] : []));

export const labelOf = (row, columns, positions) => positions.map((i) => cellText(row[i], columns[i])).join(" · ");
