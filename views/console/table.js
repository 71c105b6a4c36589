// The rows, with sorting, totals and pages.
import { el, message, scroller } from "./dom.js";
import { cellText, grouped, isNumeric, positionsOf } from "./numbers.js";
import { PAGE_ROWS } from "./request.js";

const alignment = (column) => (isNumeric(column) ? ".number" : "");

function cell(value, column, hasChanged) {
  const classes = alignment(column) + (value === null ? ".null" : "") + (hasChanged ? ".changed" : "");
  return el(`td${classes}`, { title: column.type === "float" && value !== null && String(value) }, cellText(value, column));
}

// Marks each cell that differs from the row with the same dimensions in `before`.
function body({ columns, rows }, before) {
  const dimensions = positionsOf(columns, "dimension");
  const keyOf = (row) => JSON.stringify(dimensions.map((i) => row[i]));
  const earlier = new Map(before?.rows.map((row) => [keyOf(row), row]));
  const line = (row) => row.map((value, i) => cell(value, columns[i], before && earlier.get(keyOf(row))?.[i] !== value));
  return el("tbody", {}, rows.map((row) => el("tr", {}, line(row))));
}

export function plainTable(label, part) {
  const headings = part.columns.map((column) => el(`th${alignment(column)}`, { scope: "col" }, column.name));
  return scroller(label, el("table", {}, el("thead", {}, el("tr", {}, headings)), body(part)));
}

// A measure starts with its greatest, and a third press gives the view's own order back.
function sortingHeading(column, order, change) {
  const [up, down] = [column.name, `-${column.name}`];
  const cycle = column.kind === "measure" ? [down, up, ""] : [up, down, ""];
  const onclick = () => change({ order: cycle[(cycle.indexOf(order) + 1) % cycle.length] });
  const attributes = { scope: "col", "aria-sort": (order === up && "ascending") || (order === down && "descending") };
  return el(`th${alignment(column)}`, attributes, el("button", { type: "button", "data-key": `sort ${up}`, onclick }, column.name));
}

function totalsRow({ columns, totals }, before) {
  if (positionsOf(columns, "measure").length % columns.length === 0) return null;
  const total = (column, i) =>
    column.kind === "measure" ? cell(totals[i], column, before && before.totals[i] !== totals[i]) : el("td", {}, i === 0 && "Total");
  return el("tfoot", {}, el("tr", {}, columns.map(total)));
}

function pager(answer, page, change) {
  const pages = Math.max(1, Math.ceil(Number(answer.total_rows) / PAGE_ROWS));
  const skipped = (page - 1) * PAGE_ROWS;
  // Not `disabled`, which would drop the keyboard's focus on reaching the last page.
  const step = (label, to) => {
    const exists = to >= 1 && to <= pages;
    const onclick = () => exists && change({ page: to });
    return el("button", { type: "button", "data-key": label, "aria-disabled": String(!exists), onclick }, label);
  };
  const range = answer.rows.length ? `${grouped(skipped + 1)}–${grouped(skipped + answer.rows.length)}` : "None";
  return (
    (pages > 1 || page > 1) &&
    el(
      "nav.toolbar.pager",
      { "aria-label": "Pages" },
      el("span", {}, `${range} of ${grouped(answer.total_rows)}`),
      step("Previous", Math.min(page - 1, pages)),
      step("Next", page + 1),
    )
  );
}

export function tablePanel({ answer, before, state, change }) {
  const headings = answer.columns.map((column) => sortingHeading(column, state.order, change));
  const table = el("table", {}, el("thead", {}, el("tr", {}, headings)), body(answer, before), totalsRow(answer, before));
  return [
    answer.rows.length
      ? scroller(`Rows of page ${state.page}`, table)
      : message("No rows", "Nothing matches this request. Check the root and the parameters, or loosen a filter."),
    pager(answer, state.page, change),
    Object.entries(answer.outputs ?? {}).map(([name, output]) => [
      el("h2.toolbar", {}, name, output.rows.length > PAGE_ROWS && ` (the first ${PAGE_ROWS} of ${grouped(output.rows.length)} rows)`),
      plainTable(`Output ${name}`, { ...output, rows: output.rows.slice(0, PAGE_ROWS) }),
    ]),
  ];
}
