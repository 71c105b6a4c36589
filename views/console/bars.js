// Labelled bars from zero, which may be in the middle. Each item is {label, size, text}.
import { el } from "./dom.js";

export function bars(items) {
  const sizes = items.map(({ size }) => size ?? 0);
  const least = Math.min(0, ...sizes);
  const percent = (size) => `${(100 * size) / (Math.max(0, ...sizes) - least || 1)}%`;
  const row = ({ label, text }, i) => {
    const style = { marginLeft: percent(Math.min(sizes[i], 0) - least), width: percent(Math.abs(sizes[i])) };
    return el("li", {}, el("span.label", { title: label }, label), el("span", {}, el("i", { style })), el("span.number", {}, text));
  };
  return el("ol.bars", {}, items.map(row));
}
