// What the user has chosen, and its form in the URL. It is kept after the "#", which no server or proxy is sent.
import { allowedRoots } from "./token.js";

const TEXTS = ["view", "root", "zone", "order", "measure", "tab"];

function readFilter(text) {
  try {
    const [column, op, ...values] = JSON.parse(text).map(String);
    return column && op ? [{ column, op, values }] : [];
  } catch {
    return [];
  }
}

export function stateFromUrl() {
  const query = new URLSearchParams(location.hash.slice(1));
  const params = [...query].filter(([key]) => key.startsWith("params."));
  return {
    ...Object.fromEntries(TEXTS.map((key) => [key, query.get(key) ?? ""])),
    allRoots: query.has("all_roots"),
    params: new Map(params.map(([key, value]) => [key.slice("params.".length), value])),
    columns: query.getAll("column"),
    filters: query.getAll("filter").flatMap(readFilter),
    page: Math.max(1, Number.parseInt(query.get("page")) || 1),
  };
}

export function urlOfState(state) {
  const pairs = [
    ...TEXTS.map((key) => [key, state[key]]),
    ["all_roots", state.allRoots && "true"],
    ...[...state.params].map(([name, value]) => [`params.${name}`, value]),
    ...state.columns.map((name) => ["column", name]),
    ...state.filters.map(({ column, op, values }) => ["filter", JSON.stringify([column, op, ...values])]),
    ["page", state.page > 1 && state.page],
  ];
  const query = new URLSearchParams(pairs.filter(([, value]) => value));
  return `${location.origin}${location.pathname}#${String(query).replaceAll("%3A", ":")}`;
}

// A first report: a time or else a name, and a few measures.
function firstColumns(view) {
  const usual = view.columns.filter((column) => !column.conditional);
  const [dimensions, measures] = ["dimension", "measure"].map((kind) => usual.filter((column) => column.kind === kind));
  if (!measures.length) return dimensions.slice(0, 8).map((column) => column.name);
  const lead = dimensions.find((column) => column.grains) ?? dimensions.find((column) => column.type === "text");
  return [...(lead ? [spell(lead)] : []), ...measures.slice(0, 4).map((column) => column.name)];
}

// How a newly chosen column is asked for.
export const spell = (column) => (column.grains && column.type !== "date" ? `${column.name}:day` : column.name);

export function withDefaults(state, view) {
  const roots = allowedRoots();
  return {
    ...state,
    view: view.name,
    root: state.root || (roots === "all" ? "" : (roots[0] ?? "")),
    columns: state.columns.length ? state.columns : firstColumns(view),
  };
}
