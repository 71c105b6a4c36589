// The top of the form: the view, the root, the parameters and the time zone.
import { el, select } from "./dom.js";
import { allowedRoots } from "./token.js";

// A box for one value of a type.
export function valueBox(type, value, attributes) {
  if (type === "bool") return select(attributes, [["", "—"], "true", "false"], value);
  const isDate = type === "date" && /^(\d{4}-\d\d-\d\d)?$/.test(value ?? "");
  const example = type?.startsWith("timestamp") && "2026-06-01 09:30";
  const placeholder = attributes.placeholder || example;
  return el("input", { type: isDate ? "date" : "text", value, autocomplete: "off", spellcheck: "false", ...attributes, placeholder });
}

function field(name, note, control, doc) {
  return el("label.field", { title: doc }, el("span", {}, name, " ", el("small", {}, note)), control);
}

const suggestions = (id, values) => el("datalist", { id }, values.map((value) => el("option", { value })));

function rootFields(state, view, change) {
  const roots = allowedRoots();
  const box = valueBox("text", state.root, {
    "data-key": "root",
    list: "roots",
    disabled: state.allRoots,
    placeholder: "A tenant's id",
    onchange: ({ target }) => change({ root: target.value }),
  });
  const all = el("input", {
    type: "checkbox",
    "data-key": "all-roots",
    checked: state.allRoots,
    onchange: ({ target }) => {
      box.disabled = target.checked;
      change({ allRoots: target.checked });
    },
  });
  return el(
    "div.root",
    {},
    field("Root", view.root.type, box),
    (roots === "all" || state.allRoots) && el("label.check", {}, all, "All roots"),
    roots !== "all" && suggestions("roots", roots),
  );
}

function paramField(param, state, change) {
  const { name, kind, type, required } = param;
  const fallback = typeof param.default === "object" ? JSON.stringify(param.default) : param.default?.toString();
  const attributes = {
    "data-key": `param ${name}`,
    required,
    placeholder: fallback ?? { list: "a, b, c", dict: '{"key": 1}' }[kind],
    onchange: ({ target }) => change({ params: state.params.set(name, target.value) }),
  };
  const value = state.params.get(name);
  const control =
    kind === "column"
      ? select(attributes, [["", fallback ? `Default (${fallback})` : "—"], ...param.choices], value)
      : valueBox(kind === "scalar" ? type : "text", value, attributes);
  const note = [kind === "list" ? `${type} list` : (type ?? kind), !required && "optional"].filter(Boolean).join(", ");
  return field(name, note, control, param.doc);
}

function zoneField(state, change) {
  const attributes = { "data-key": "zone", list: "zones", placeholder: "UTC" };
  const box = valueBox("text", state.zone, { ...attributes, onchange: ({ target }) => change({ zone: target.value }) });
  return [field("Time zone", "", box), suggestions("zones", Intl.supportedValuesOf("timeZone"))];
}

export function fieldsForm(state, view, views, change, changeView) {
  const names = views.map(({ name }) => name);
  const attributes = { "data-key": "view", onchange: ({ target }) => changeView(target.value) };
  const hasInstants = view && [...view.columns, ...view.params].some(({ type }) => type === "timestamptz");
  return [
    field("View", "", select(attributes, view ? names : [["", "—"], ...names], view?.name)),
    view?.root && rootFields(state, view, change),
    el("div.params", {}, view?.params.map((param) => paramField(param, state, change))),
    (hasInstants || state.zone) && zoneField(state, change),
  ];
}
