// Each measure's total. Pressing one charts it.
import { el } from "./dom.js";
import { cellText, isNumeric, positionsOf } from "./numbers.js";

export function tiles({ answer, before }, charted, chart) {
  return positionsOf(answer.columns, "measure").map((i) => {
    const column = answer.columns[i];
    const total = answer.totals[i];
    const classes = (before && before.totals[i] !== total ? ".changed" : "") + (total === null ? ".null" : "");
    const parts = [el("span", {}, column.name), el("strong", {}, cellText(total, column))];
    if (charted === undefined || !isNumeric(column)) return el(`div.tile${classes}`, {}, parts);
    const attributes = { type: "button", "data-key": column.name, "aria-pressed": String(i === charted) };
    return el(`button.tile${classes}`, { ...attributes, onclick: () => chart(column.name) }, parts);
  });
}
