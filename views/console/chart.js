// Picks the chart that fits an answer. It never adds rows up, since a measure need not be a sum.
import { bars } from "./bars.js";
import { el, fill } from "./dom.js";
import { drawLines } from "./line.js";
import { cellText, grouped, isNumeric, labelOf, magnitude, positionsOf } from "./numbers.js";

const MOST_BARS = 12;
const MOST_LINES = 6;
const MOST_POINTS = 5000;

const timeOf = (columns) => columns.findIndex(({ kind, type }) => kind === "dimension" && /^(date|time)/.test(type));
const secondsOf = (text, { type }) => Date.parse(type === "timestamp" ? `${text}Z` : text) / 1000;

// The position of the measure to chart, or undefined if there is to be no chart.
export function chartedMeasure({ columns, rows }, wanted) {
  const measures = positionsOf(columns, "measure").filter((i) => isNumeric(columns[i]));
  if (!rows.length || !positionsOf(columns, "dimension").length) return undefined;
  return measures.find((i) => columns[i].name === wanted) ?? measures[0];
}

// A line needs more than a page of rows. This asks for them, or is null if the answer will do.
export function requestForLines(request, answer) {
  const time = timeOf(answer.columns);
  if (time < 0 || chartedMeasure(answer) === undefined || Number(answer.total_rows) === answer.rows.length) return null;
  return { ...request, order: [`-${answer.columns[time].name}`], limit: MOST_POINTS, offset: 0, totals: false };
}

function linesOf({ columns, rows }, time, measure) {
  const others = positionsOf(columns, "dimension").filter((i) => i !== time);
  const dated = rows.filter((row) => row[time] !== null && Number.isFinite(secondsOf(row[time], columns[time])));
  const times = [...new Set(dated.map((row) => row[time]))]
    .map((value) => ({ value, seconds: secondsOf(value, columns[time]), text: cellText(value, columns[time]) }))
    .sort((a, b) => a.seconds - b.seconds);
  const lines = new Map();
  for (const row of dated) {
    const key = JSON.stringify(others.map((i) => row[i]));
    if (!lines.has(key)) lines.set(key, { label: labelOf(row, columns, others), values: new Map(), peak: 0 });
    const line = lines.get(key);
    line.values.set(row[time], row[measure]);
    line.peak = Math.max(line.peak, Math.abs(magnitude(row[measure])));
  }
  const series = [...lines.values()]
    .sort((a, b) => b.peak - a.peak)
    .slice(0, MOST_LINES)
    .map(({ label, values }) => ({
      label: others.length ? label : columns[measure].name,
      sizes: times.map(({ value }) => magnitude(values.get(value) ?? null)),
      texts: times.map(({ value }) => (values.has(value) ? cellText(values.get(value), columns[measure]) : "")),
    }));
  return { times, series, lineCount: lines.size };
}

let dispose;

export function drawChart(figure, { answer, everyRow, request }, measure) {
  dispose?.();
  dispose = undefined;
  figure.hidden = measure === undefined;
  if (figure.hidden) return;
  const { columns } = answer;
  const dimensions = positionsOf(columns, "dimension");
  const title = `${columns[measure].name} by ${dimensions.map((i) => columns[i].name).join(" and ")}`;
  const caption = (...notes) => el("figcaption", {}, title, el("small", {}, notes.filter(Boolean).join("; ")));
  const time = timeOf(columns);
  const lines = time >= 0 && linesOf(everyRow ?? answer, time, measure);
  if (lines && lines.times.length > 1) {
    const box = el("div.lines", { role: "img", "aria-label": `A line chart of ${title}. The table has its values.` });
    const fewerLines = lines.lineCount > MOST_LINES && `the ${MOST_LINES} highest of ${grouped(lines.lineCount)} lines`;
    fill(figure, caption(fewerLines, everyRow?.next && `the latest ${grouped(MOST_POINTS)} rows`), box);
    dispose = drawLines(box, lines.times, lines.series, (columns[time].type === "timestamptz" && request.time_zone) || "UTC");
    return;
  }
  const rows = answer.rows.slice(0, MOST_BARS);
  const bar = (row) => ({
    label: labelOf(row, columns, dimensions),
    size: magnitude(row[measure]),
    text: cellText(row[measure], columns[measure]),
  });
  fill(figure, caption(rows.length < Number(answer.total_rows) && `the first ${rows.length} rows of this page`), bars(rows.map(bar)));
}
