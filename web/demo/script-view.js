// A view that shows a Python script beside what it draws, and lets the visitor change it.

import { NEEDS_WEBGPU } from "./device-card.js";
import { button, element } from "./dom.js";
import { readDraft, writeDraft } from "./drafts.js";
import { pythonEditor } from "./editor.js";
import { fetchText } from "./fetch-text.js";
import { filePicker } from "./file-picker.js";
import { readFile } from "./files.js";
import { job } from "./job.js";
import { outputPane } from "./output.js";

/**
 * `script` names a file in scripts/. With a `fileKind`, as in files.js, the visitor can choose or drop a file,
 * which the script finds in `page.file`.
 */
export function scriptView({ script, fileKind, ...view }) {
  return { ...view, mount: (root, context) => mount(root, context, script, fileKind) };
}

async function mount(root, { python, device }, script, fileKind) {
  const original = (await fetchText(`scripts/${script}`)).trimEnd();
  const output = outputPane(python);
  const runner = job("Run", python, run, output.showError);
  let chosen;

  function run(signal) {
    const { data, ...file } = chosen ?? {};
    const args = { code: editor.getValue(), file: chosen && file };
    return output.call("session.run_script", args, { data: data && new Uint8Array(data.buffer), signal });
  }

  async function useFile([file]) {
    const { note, ...read } = await readFile(file, fileKind);
    chosen = read;
    runner.start();
    return note ? `${file.name} (${note})` : file.name;
  }

  const code = element("div.code");
  const reset = button("Reset", () => editor.setValue(original));
  const hint = element("span.hint", {}, "Ctrl+Enter runs");
  const result = element("div.card.result", {}, fileKind && filePicker(root, fileKind, useFile), output.node);
  const toolbar = element("div.toolbar", {}, runner.control, reset, runner.status, hint);
  root.append(element("div.columns", {}, result, element("div.card", {}, toolbar, code)));
  const editor = pythonEditor(code, runner.start);
  const draft = readDraft(script);
  editor.setValue(draft ?? original);
  editor.clearHistory();
  editor.on("change", () => writeDraft(script, editor.getValue() === original ? null : editor.getValue()));

  // A draft waits to be run, since it may be the endless loop that the visitor reloaded to be rid of.
  if (draft !== null) runner.status.textContent = "Your edits are back. Press Run, or Reset.";
  if (!(await device)) output.node.append(element("p.placeholder", {}, NEEDS_WEBGPU));
  else if (draft === null) runner.start();
}
