// Where the time went, from the reply's Server-Timing.
import { bars } from "./bars.js";
import { el } from "./dom.js";
import { milliseconds } from "./numbers.js";

const STAGES = {
  queue: "Waiting for a turn",
  plan: "Planning",
  fence: "Waiting for the last commit",
  fetch: "Fetching rows",
  run: "Running",
  total: "In the server, in all",
};

export function timingsPanel({ answer }) {
  const bar = (label, ms) => ({ label, size: ms, text: milliseconds(ms) });
  const stages = Object.entries(STAGES).map(([stage, label]) => bar(label, answer.timings[stage] ?? 0));
  return [
    el("p.toolbar", {}, `The round trip from this browser took ${milliseconds(answer.roundTrip)}.`),
    el("div.padded", {}, bars(stages)),
  ];
}
