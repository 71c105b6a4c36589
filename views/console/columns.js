// The choice of columns and their grains.
import { el, fill, select } from "./dom.js";
import { spell } from "./state.js";

const MOST_WITHOUT_SEARCH = 16;

// A conditional column is listed again for each type that it can have.
export const distinctColumns = (view) => [...new Map(view.columns.map((column) => [column.name, column])).values()];

const spellings = ({ name, grains = [] }) => [name, ...grains.map((grain) => `${name}:${grain}`)];

export function columnsForm(state, view, change) {
  const columns = distinctColumns(view);
  const kindOf = new Map(columns.flatMap((column) => spellings(column).map((name) => [name, column.kind])));
  const list = el("div");
  let sought = "";

  // Dimensions come first, each kind in the order of choosing.
  function choose(old, name) {
    const names = (old ? state.columns.map((each) => (each === old ? name : each)) : [...state.columns, name]).filter(Boolean);
    names.sort((a, b) => (kindOf.get(a) === "measure") - (kindOf.get(b) === "measure"));
    const keepsOrder = names.some((each) => state.order === each || state.order === `-${each}`);
    change({ columns: names, order: keepsOrder ? state.order : "" });
    draw();
  }

  function chip(column) {
    const { name, type, doc, grains } = column;
    const chosen = state.columns.find((each) => spellings(column).includes(each));
    const onchange = () => choose(chosen, chosen ? undefined : spell(column));
    const box = el("input", { type: "checkbox", "data-key": `column ${name}`, checked: Boolean(chosen), onchange });
    const grain =
      chosen &&
      grains &&
      select(
        { "aria-label": `Grain of ${name}`, "data-key": `grain ${name}`, onchange: ({ target }) => choose(chosen, target.value) },
        spellings(column).map((spelling, i) => [spelling, grains[i - 1] ?? "exact"]),
        chosen,
      );
    return el("span.chip", {}, el("label", { title: doc ? `${doc} (${type})` : type }, box, name), grain);
  }

  function group(kind, legend) {
    const shown = columns.filter((column) => column.kind === kind && column.name.toLowerCase().includes(sought));
    return shown.length > 0 && el(`fieldset.${kind}`, {}, el("legend", {}, legend), el("div.chips", {}, shown.map(chip)));
  }

  // A link may name a column that has since gone.
  function stray(name) {
    const box = el("input", { type: "checkbox", checked: true, onchange: () => choose(name, undefined) });
    return el("span.chip.stray", {}, el("label", { title: "The view has no such column" }, box, name));
  }

  function draw() {
    const strays = state.columns.filter((name) => !kindOf.has(name));
    fill(list, strays.length > 0 && el("div.chips", {}, strays.map(stray)), group("dimension", "Dimensions"), group("measure", "Measures"));
  }

  function search({ target }) {
    sought = target.value.toLowerCase();
    draw();
  }

  draw();
  const attributes = { type: "search", placeholder: "Find a column", "aria-label": "Find a column", oninput: search };
  return [columns.length > MOST_WITHOUT_SEARCH && el("input", attributes), list];
}
