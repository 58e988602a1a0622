// Builds elements. A string is always text, never markup.

import { shortName } from "./wording.js";

/** `element("a.button", { href, onclick }, "Text")`. Children may be nested lists, and falsy ones are left out. */
export function element(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  return fill(node, attributes, children);
}

export function svgElement(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[name] = value;
    else if (value !== false && value !== undefined) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

export function button(text, onclick, style = "plain") {
  return element(`button.button.${style}`, { type: "button", onclick }, text);
}

export function reloadButton() {
  return button("Try again", () => location.reload());
}

export function field(label, control) {
  return element("label.field", {}, element("span", {}, label), control);
}

/** `choices` are values, or pairs of a value and its text. */
export function select(choices, attributes = {}) {
  const options = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  return element(
    "select",
    attributes,
    options.map(([value, text]) => element("option", { value }, text)),
  );
}

/** A choice of op ids, grouped by their domains. */
export function operatorSelect(operators, attributes = {}) {
  const domains = Map.groupBy(operators, (id) => id.slice(0, id.lastIndexOf(".")));
  const option = (id) => element("option", { value: id }, shortName(id));
  const groups = Array.from(domains, ([label, ids]) => element("optgroup", { label }, ids.map(option)));
  return element("select", attributes, groups);
}

/** Shows a placeholder in `root` until `promise` has settled. */
export function whileWaiting(root, promise) {
  const placeholder = root.appendChild(element("p.placeholder", {}, "Waiting for Python…"));
  return promise.finally(() => placeholder.remove());
}

export function errorBox(message) {
  return element("pre.error", { role: "alert" }, message);
}
