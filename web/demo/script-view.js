// A view that shows a Python script beside what it draws, and lets the visitor change it.

import { NEEDS_WEBGPU } from "./device-card.js";
import { button, element, errorBox } from "./dom.js";
import { pythonEditor } from "./editor.js";
import * as figures from "./figures.js";
import { readFile } from "./files.js";
import { job } from "./job.js";

/**
 * `script` is Python, or the name of a file in scripts/. With a `fileKind`, as in files.js, the visitor can choose
 * or drop a file, which the script finds in `page.file`.
 */
export function scriptView({ script, fileKind, ...view }) {
  return { ...view, mount: (root, context) => mount(root, context, script, fileKind) };
}

async function mount(root, { python, device }, script, fileKind) {
  const original = script.endsWith(".py") ? await fetchScript(script) : script;
  const output = element("div.output");
  const runner = job("Run", run, (error) => output.append(errorBox(error.message)));
  let chosen;

  async function run(signal) {
    const { data, ...file } = chosen ?? {};
    const bytes = data && new Uint8Array(data.buffer);
    clear(output);
    const onEvent = (event) => show(output, event);
    const args = { code: editor.getValue(), file: chosen && file };
    output.ariaBusy = true;
    try {
      await python.call("session.run_script", args, { data: bytes, onEvent, signal });
    } finally {
      output.ariaBusy = false;
    }
  }

  function useFile(file) {
    chosen = file;
    runner.start();
  }

  const code = element("div.code");
  const reset = button("Reset", () => editor.setValue(original));
  const hint = element("span.hint", {}, "Ctrl+Enter runs");
  const result = element("div.card.result", {}, fileKind && filePicker(root, fileKind, useFile), output);
  const toolbar = element("div.toolbar", {}, runner.control, reset, runner.status, hint);
  root.append(element("div.columns", {}, result, element("div.card", {}, toolbar, code)));
  const editor = pythonEditor(code, runner.start);
  editor.setValue(original);
  editor.clearHistory();

  if (await device) runner.start();
  else output.append(element("p.placeholder", {}, NEEDS_WEBGPU));
}

async function fetchScript(name) {
  const response = await fetch(new URL(`scripts/${name}`, import.meta.url));
  if (!response.ok) throw new Error(`${response.url} gave status ${response.status}.`);
  return (await response.text()).trimEnd();
}

function clear(output) {
  for (const audio of output.querySelectorAll("audio")) URL.revokeObjectURL(audio.src);
  output.replaceChildren();
}

function show(output, event) {
  const last = output.lastElementChild;
  if (event.kind === "text" && last?.matches(".printed")) last.append(event.text);
  // biome-ignore lint/performance/noDynamicNamespaceImportAccess: every figure is in use.
  else output.append(figures[event.kind](event));
}

function filePicker(dropZone, kind, onFile) {
  const input = element("input", { type: "file", accept: kind.accept, hidden: true });
  const label = element("span.file-name", {}, "or drop one here. It stays on your device.");
  const problem = element("div.file-problem");

  async function take(file) {
    if (!file) return;
    try {
      const { note, ...read } = await readFile(file, kind);
      label.textContent = note ? `${file.name} (${note})` : file.name;
      problem.replaceChildren();
      onFile(read);
    } catch (error) {
      problem.replaceChildren(errorBox(error.message));
    }
  }

  input.onchange = () => {
    take(input.files[0]);
    input.value = ""; // So that the same file can be chosen again.
  };
  const catchFiles = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    event.stopPropagation(); // The editor would paste the file as text.
    if (event.type === "drop") take(event.dataTransfer.files[0]);
  };
  for (const type of ["dragover", "drop"]) dropZone.addEventListener(type, catchFiles, { capture: true });
  const choose = button(`Choose a ${kind.noun}`, () => input.click());
  return [element("div.toolbar", {}, choose, label, input), problem];
}
