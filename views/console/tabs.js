// The tabs under the chart.
import { cachePanel } from "./cache.js";
import { codePanel } from "./code.js";
import { byId, el, fill, message, sentence } from "./dom.js";
import { planPanel } from "./plan.js";
import { sqlPanel } from "./sql.js";
import { tablePanel } from "./table.js";
import { timingsPanel } from "./timings.js";

const TABS = [
  { id: "", label: "Table", panel: tablePanel },
  { id: "plan", label: "Plan", panel: planPanel, explains: true },
  { id: "sql", label: "SQL", panel: sqlPanel, explains: true },
  { id: "timings", label: "Timings", panel: timingsPanel },
  { id: "cache", label: "Cache", panel: cachePanel, explains: true },
  { id: "code", label: "Code", panel: codePanel },
];

export const tabOf = (state) => TABS.find(({ id }) => id === state.tab) ?? TABS[0];

function contents(tab, report) {
  const { explanation } = report;
  if (tab.explains && !explanation) return message("Explaining…");
  if (!tab.explains || !(explanation instanceof Error)) return tab.panel(report);
  return message(sentence(explanation.message), sentence(explanation.hint));
}

export function drawTabs(report, open) {
  const current = tabOf(report.state);
  const button = (tab, i) => {
    const onkeydown = (event) => {
      const next = TABS.at({ ArrowLeft: i - 1, ArrowRight: (i + 1) % TABS.length, Home: 0, End: -1 }[event.key] ?? i);
      if (next === tab) return;
      event.preventDefault();
      byId(`tab-${next.label}`).focus();
      open(next.id);
    };
    const attributes = { type: "button", role: "tab", id: `tab-${tab.label}`, "data-key": tab.label, "aria-controls": "panel" };
    const selection = { "aria-selected": String(tab === current), tabindex: tab === current ? 0 : -1 };
    return el("button", { ...attributes, ...selection, onclick: () => open(tab.id), onkeydown }, tab.label);
  };
  fill(byId("tabs"), TABS.map(button));
  byId("panel").setAttribute("aria-labelledby", `tab-${current.label}`);
  fill(byId("panel"), contents(current, report));
}
