// A view that shows a Python script beside what it draws, and lets the visitor change it.

import { NEEDS_WEBGPU } from "./device-card.js";
import { element } from "./dom.js";
import { filePicker } from "./file-picker.js";
import { readFile } from "./files.js";
import { job } from "./job.js";
import { outputPane } from "./output.js";
import { scriptEditor } from "./script-editor.js";

/**
 * `script` names a file in scripts/. With a `fileKind`, as in files.js, the visitor can choose or drop a file,
 * which the script finds in `page.file`. A script that `isLive` never ends, so it runs only while its view is shown.
 */
export function scriptView({ script, fileKind, isLive, ...view }) {
  return { ...view, mount: (root, context) => mount(root, context, { script, fileKind, isLive }) };
}

async function mount(root, { python, device }, { script, fileKind, isLive }) {
  const output = outputPane(python);
  const runner = job("Run", python, run, output.showError);
  let chosen;

  function run(signal) {
    const { data, ...file } = chosen ?? {};
    const args = { code: editor.code(), file: chosen && file };
    return output.call("session.run_script", args, { data: data && new Uint8Array(data.buffer), signal });
  }

  async function useFile([file]) {
    const { note, ...read } = await readFile(file, fileKind);
    chosen = read;
    runner.start();
    return note ? `${file.name} (${note})` : file.name;
  }

  const editor = await scriptEditor(script, { ...runner, run: isLive ? runner.restart : runner.start });
  const result = element("div.card.result", {}, fileKind && filePicker(root, fileKind, useFile), output.node);
  root.append(element("div.columns", {}, result, editor.card));

  // A draft waits to be run, since it may be the endless loop that the visitor reloaded to be rid of.
  if (editor.hasDraft) runner.status.textContent = "Your edits are back. Press Run, or Reset.";
  if (!(await device)) output.node.append(element("p.placeholder", {}, NEEDS_WEBGPU));
  else if (isLive) runWhileShown(root, runner, !editor.hasDraft);
  else if (!editor.hasDraft) runner.start();
}

function runWhileShown(root, runner, isDue) {
  function follow() {
    if (root.hidden) {
      isDue ||= runner.isRunning();
      runner.stop();
    } else if (isDue) {
      isDue = false;
      runner.start();
    }
  }
  addEventListener("hashchange", follow);
  follow();
}
