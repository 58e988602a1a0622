// A card with one of scripts/ in an editor, which keeps the visitor's edits.

import { button, element } from "./dom.js";
import { readDraft, writeDraft } from "./drafts.js";
import { pythonEditor } from "./editor.js";
import { fetchText } from "./fetch-text.js";

/** Ctrl+Enter calls `run`. The toolbar has `control`, Reset and `status`. */
export async function scriptEditor(script, { run, control, status }) {
  const original = (await fetchText(`scripts/${script}`)).trimEnd();
  const code = element("div.code");
  const editor = pythonEditor(code, run);
  const draft = readDraft(script);
  editor.setValue(draft ?? original);
  editor.clearHistory();
  editor.on("change", () => writeDraft(script, editor.getValue() === original ? null : editor.getValue()));

  const reset = button("Reset", () => editor.setValue(original));
  const toolbar = element("div.toolbar", {}, control, reset, status, element("span.hint", {}, "Ctrl+Enter runs"));
  return { card: element("div.card", {}, toolbar, code), code: () => editor.getValue(), hasDraft: draft !== null };
}
