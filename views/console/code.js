// The call, ready to paste.
import { viewUrl } from "./api.js";
import { copyButton, el, scroller } from "./dom.js";
import { SNIPPETS } from "./snippets.js";
import { token } from "./token.js";

let language = "curl";

export function codePanel({ view, request, redraw }) {
  const text = SNIPPETS[language](viewUrl(view.name), request, Boolean(token()));
  const choice = (name) => {
    const onclick = () => {
      language = name;
      redraw();
    };
    return el("button", { type: "button", "data-key": name, "aria-pressed": String(name === language), onclick }, name);
  };
  return [
    el("div.toolbar", {}, el("span.choices", { role: "group", "aria-label": "Language" }, Object.keys(SNIPPETS).map(choice)), copyButton(text, "call")),
    scroller("Call", el("pre", {}, text)),
  ];
}
