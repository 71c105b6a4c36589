// Holds the state, and joins the form, the URL and the answer.
import { AnswerPane, showNotice, showProblem } from "./answer.js";
import { listViews } from "./api.js";
import { columnsForm } from "./columns.js";
import { byId, copy, fill, message, sentence } from "./dom.js";
import { fieldsForm } from "./fields.js";
import { filtersForm } from "./filters.js";
import { stateFromUrl, urlOfState, withDefaults } from "./state.js";
import { forgetToken, keepToken, token } from "./token.js";

let views = [];
let state, view;

const pane = new AnswerPane({ note, change, onUnauthorized: askForToken });

function note(changes) {
  Object.assign(state, changes);
  history.replaceState(null, "", urlOfState(state));
}

function change(changes) {
  note({ page: 1, ...changes });
  run();
}

function run() {
  if (view && !view.broken) pane.run(state, view);
}

// The root, the zone and the parameters that both views have carry over.
function changeView(name) {
  const next = views.find((each) => each.name === name);
  if (!next) return;
  const params = new Map([...state.params].filter(([key]) => next.params.some((param) => param.name === key)));
  const fresh = { view: name, params, columns: [], filters: [], order: "", measure: "", page: 1 };
  history.pushState(null, "", urlOfState({ ...state, ...fresh }));
  openUrl();
}

function whyNothingRuns() {
  if (view) return message("This view no longer fits its tables", "Run “shasta check” to see why.");
  if (views.length) return message(`There is no view “${state.view}” here`, "It may have gone, or the token may not allow it.");
  return message("There are no views", "The project has no main, or the token allows none.");
}

function openUrl() {
  pane.clear();
  state = stateFromUrl();
  view = state.view ? views.find(({ name }) => name === state.view) : views[0];
  if (view) note(withDefaults(state, view));
  document.title = view ? `${view.name} · Shasta` : "Shasta";
  fill(byId("title"), view?.name);
  fill(byId("about"), view?.doc);
  fill(byId("fields"), fieldsForm(state, view, views, change, changeView));
  fill(byId("columns"), view && columnsForm(state, view, change));
  fill(byId("filters"), view && filtersForm(state, view, change));
  if (!view || view.broken) showNotice(whyNothingRuns());
  run();
}

function showBench(isShown) {
  byId("bench").hidden = !isShown;
  byId("sign-in").hidden = isShown;
  byId("forget").hidden = !token();
  for (const control of document.querySelectorAll(".in-use")) control.hidden = !isShown;
}

function askForToken(problem) {
  fill(byId("refusal"), token() && sentence(problem?.message));
  forgetToken();
  pane.clear();
  showBench(false);
  byId("token").focus();
}

async function start() {
  try {
    views = await listViews();
  } catch (problem) {
    if (problem.status === 401) return askForToken(problem);
    showBench(true);
    return showProblem(problem);
  }
  showBench(true);
  openUrl();
}

function onSubmit(id, action) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}

onSubmit("sign-in", async () => {
  keepToken(byId("token").value);
  byId("token").value = "";
  await start();
  byId("fields").querySelector("select")?.focus();
});
onSubmit("question", () => {
  if (views.length) run();
  else start();
  // On a narrow screen the answer is below the form.
  if (byId("answer").offsetLeft === 0) byId("answer").scrollIntoView();
});
addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || byId("bench").hidden) return;
  event.preventDefault();
  // A box tells of its new text only when it is left.
  if (event.target.matches("input[type=text]")) event.target.dispatchEvent(new Event("change"));
  else byId("question").requestSubmit();
});
addEventListener("hashchange", () => byId("bench").hidden || openUrl());
byId("live").addEventListener("change", run);
byId("share").addEventListener("click", () => copy(location.href, "link"));
byId("skip").addEventListener("click", () => byId("answer").focus());
byId("forget").addEventListener("click", () => {
  forgetToken();
  location.reload();
});
start();
