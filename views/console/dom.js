// The only way that anything gets onto the page. A string always becomes a text node.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

// el("td.number", {title}, "12"). A name that starts with "on" is a listener, and a false value is left out.
export function el(tagAndClasses, attributes = {}, ...children) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const element = document.createElement(tag);
  element.append(...present(children));
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === undefined) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.classList.add(...classes);
  return element;
}

// `options` are values, or [value, label].
export function select(attributes, options, chosen) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return el("select", attributes, pairs.map(([value, label]) => el("option", { value, selected: value === chosen }, label)));
}

export function findKeyed(parent, key) {
  return parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
}

// Replaces the children. An element with the same data-key as before keeps its focus and its scrolling.
// A new scroller in a .centred starts at its middle.
export function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  const scrolled = [...parent.querySelectorAll(".scroll")].map((box) => [box.dataset.key, box.scrollLeft, box.scrollTop]);
  parent.replaceChildren(...present(children));
  for (const box of parent.querySelectorAll(".centred > .scroll")) box.scrollLeft = (box.scrollWidth - box.clientWidth) / 2;
  for (const [key, left, top] of scrolled) findKeyed(parent, key)?.scrollTo(left, top);
  if (focused) findKeyed(parent, focused)?.focus({ preventScroll: true });
}

// A box that the keyboard can scroll.
export function scroller(label, ...children) {
  return el("div.scroll", { tabindex: 0, role: "region", "aria-label": label, "data-key": label }, children);
}

export const sentence = (text) => text && text[0].toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");

export function message(title, ...lines) {
  return el("div.message", {}, el("h2", {}, title), lines.map((line) => line && el("p", {}, line)));
}

let toastTimer;

export async function copy(text, what) {
  const toast = byId("toast");
  try {
    await navigator.clipboard.writeText(text);
    toast.textContent = `Copied the ${what}`;
  } catch {
    toast.textContent = `This browser will not copy from here. Select the ${what} and copy it yourself.`;
  }
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.replaceChildren(), 3000);
}

export function copyButton(text, what) {
  return el("button", { type: "button", "data-key": "copy", onclick: () => copy(text, what) }, `Copy the ${what}`);
}
