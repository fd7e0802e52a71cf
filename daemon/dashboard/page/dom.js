// Strings become text nodes here, so logged code can never become markup.

export const find = (selector) => document.querySelector(selector);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export const count = (value) => (value == null ? "–" : Math.round(value).toLocaleString());
export const ms = (value) => (value != null && value < 1 ? "<1" : count(value));
export const percent = (part, whole) => (whole && part != null ? `${Math.round((100 * part) / whole)}%` : "–");
export const words = (name) => name.replaceAll("_", " ");

/** Our own sentences mark code with backticks. */
export const sentence = (text) => text.split("`").map((part, at) => (at % 2 ? element("code", "", part) : part));

/** `key` names it across redraws. */
export function button(key, className, onClick, ...children) {
  const made = element("button", className, ...children);
  made.dataset.key = key;
  made.addEventListener("click", onClick);
  return made;
}

/** Leaves the page alone if nothing differs, and otherwise keeps the keyboard focus. */
export function redraw(parent, children) {
  const old = parent.childNodes;
  if (old.length === children.length && children.every((each, at) => each.isEqualNode(old[at]))) return;
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...children);
  [...parent.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key)?.focus({ preventScroll: true });
}
