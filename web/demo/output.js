// The part of a view that shows what Python draws.

import { element, errorBox } from "./dom.js";
import * as figures from "./figures.js";

export function outputPane(python) {
  const node = element("div.output");

  function clear() {
    for (const audio of node.querySelectorAll("audio")) {
      const { src } = audio;
      audio.removeAttribute("src");
      audio.load(); // Ends a read that may still be under way.
      URL.revokeObjectURL(src);
    }
    node.replaceChildren();
  }

  function onEvent(event) {
    const last = node.lastElementChild;
    if (event.kind === "text" && last?.matches(".printed")) last.append(event.text);
    // biome-ignore lint/performance/noDynamicNamespaceImportAccess: every figure is in use.
    else node.append(figures[event.kind](event));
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
