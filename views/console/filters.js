// The list of filters. One with an empty box is not sent.
import { distinctColumns } from "./columns.js";
import { el, fill, findKeyed, select } from "./dom.js";
import { valueBox } from "./fields.js";
import { boxCount, OPS, takesList } from "./request.js";

const fits = (op, type) => type === "text" || (op !== "contains" && op !== "starts_with");

export function filtersForm(state, view, change) {
  const types = new Map(distinctColumns(view).map(({ name, type }) => [name, type]));
  const list = el("fieldset");

  function edit(action, focus) {
    action();
    change({});
    draw();
    if (focus) findKeyed(list, focus).focus();
  }

  function box(filter, number, position) {
    const isList = takesList(filter.op);
    return valueBox(isList ? "text" : types.get(filter.column), filter.values[position], {
      "aria-label": `${position ? "Upper end" : "Value"} of filter ${number}`,
      "data-key": `value ${number} ${position}`,
      placeholder: isList && "a, b, c",
      onchange: ({ target }) => {
        filter.values = [filter.values[0] ?? "", ...filter.values.slice(1)];
        filter.values[position] = target.value;
        change({});
      },
    });
  }

  function row(filter, index) {
    const number = index + 1;
    const choice = (part, options, chosen, apply) => {
      const onchange = ({ target }) => edit(() => Object.assign(filter, apply(target.value)));
      return select({ "aria-label": `${part} of filter ${number}`, "data-key": `${part} ${number}`, onchange }, options, chosen);
    };
    const ops = [...OPS].filter(([op]) => op === filter.op || fits(op, types.get(filter.column)));
    const remove = () => edit(() => state.filters.splice(index, 1), "add");
    return el(
      "div.filter",
      {},
      choice("Column", [...new Set([...types.keys(), filter.column])], filter.column, (column) => ({ column, op: "=", values: [] })),
      choice("Test", ops.map(([op, [label]]) => [op, label]), filter.op, (op) => ({ op })),
      el("button.quiet", { type: "button", "aria-label": `Remove filter ${number}`, onclick: remove }, "×"),
      el("div.values", {}, Array.from({ length: boxCount(filter.op) }, (_, position) => box(filter, number, position))),
    );
  }

  function add() {
    const column = state.columns.find((name) => types.has(name)) ?? [...types.keys()][0];
    edit(() => state.filters.push({ column, op: "=", values: [] }), `Column ${state.filters.length + 1}`);
  }

  function draw() {
    const adder = el("button.add", { type: "button", "data-key": "add", onclick: add }, "Add a filter");
    fill(list, el("legend", {}, "Filters"), state.filters.map(row), adder);
  }

  draw();
  return types.size > 0 && list;
}
