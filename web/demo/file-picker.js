// A button that chooses files, which also takes those that are dropped anywhere while its view is shown.

import { button, element, errorBox } from "./dom.js";

/** `take(files)` gives the text to show for them. What it throws is shown as their problem. */
export function filePicker(view, { noun, accept, multiple, isFolder }, take) {
  const input = element("input", { type: "file", accept, multiple, webkitdirectory: isFolder, hidden: true });
  const label = element(
    "span.file-name",
    {},
    `or drop ${isFolder ? "its files" : "one"} here. It stays on your device.`,
  );
  const problem = element("div.file-problem");

  async function receive(files) {
    if (files.length === 0) return;
    problem.replaceChildren();
    try {
      label.textContent = await take(files);
    } catch (error) {
      problem.replaceChildren(errorBox(error.message));
    }
  }

  input.onchange = () => {
    receive([...input.files]);
    input.value = ""; // So that the same file can be chosen again.
  };
  const catchFiles = (event) => {
    if (view.hidden || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    event.stopPropagation(); // The editor would paste the file as text.
    if (event.type === "drop") receive([...event.dataTransfer.files]);
  };
  for (const type of ["dragover", "drop"]) addEventListener(type, catchFiles, { capture: true });
  const choose = button(`Choose a ${noun}`, () => input.click());
  return [element("div.toolbar", {}, choose, label, input), problem];
}
