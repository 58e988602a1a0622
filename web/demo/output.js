// The part of a view that shows what Python draws.

import { element, errorBox } from "./dom.js";
import * as figures from "./figures.js";

/** `handlers` take the events of the kinds that they are named after, which are then not drawn. */
export function outputPane(python, handlers = {}) {
  const node = element("div.output");
  const keyed = new Map();

  function clear() {
    for (const audio of node.querySelectorAll("audio")) {
      const { src } = audio;
      audio.removeAttribute("src");
      audio.load(); // Ends a read that may still be under way.
      URL.revokeObjectURL(src);
    }
    node.replaceChildren();
    keyed.clear();
  }

  function onEvent(event) {
    const last = node.lastElementChild;
    if (Object.hasOwn(handlers, event.kind)) handlers[event.kind](event);
    else if (event.kind === "text" && last?.matches(".printed")) last.append(event.text);
    else if (keyed.has(event.key)) keyed.get(event.key).update(event);
    else draw(event);
  }

  function draw(event) {
    // biome-ignore lint/performance/noDynamicNamespaceImportAccess: every figure is in use.
    const figure = node.appendChild(figures[event.kind](event));
    if (event.key) keyed.set(event.key, figure);
  }

  /** As `python.call`, with what the call draws in place of what was shown. */
  async function call(name, args, options) {
    clear();
    node.ariaBusy = true;
    try {
      await python.call(name, args, { ...options, onEvent });
    } finally {
      node.ariaBusy = false;
    }
  }

  return { node, call, clear, showError: (error) => node.append(errorBox(error.message)) };
}
