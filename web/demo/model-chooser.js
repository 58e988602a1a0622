// Lets the visitor choose a language model by folder or by URL, and shows it load.

import { element, errorBox, field, select } from "./dom.js";
import { filePicker } from "./file-picker.js";
import { job } from "./job.js";

/** `onChange(source)` gets a Source of python/chat.py once it has loaded, and nothing when another starts to. */
export function modelChooser(view, python, onChange) {
  const address = element("input", { "aria-label": "URL", inputmode: "url", placeholder: "https://…/model.onnx" });
  const bar = element("progress", { "aria-label": "The model", hidden: true });
  const variants = element("div", { hidden: true });
  const problem = element("div", { hidden: true });
  const loader = job("Load", python, load, showProblem);
  let folder;

  function showProblem(error) {
    problem.hidden = false;
    problem.replaceChildren(errorBox(error.message));
  }

  function showProgress({ kind, text, done }) {
    if (kind !== "progress") return;
    loader.status.textContent = text;
    if (done) bar.value = done;
    else bar.removeAttribute("value");
  }

  async function load(signal) {
    problem.hidden = true;
    const source = address.value.trim() || !folder ? { model: modelUrl(address.value.trim()) } : { ...folder };
    variants.hidden = !source.files || !variants.firstChild;
    await onChange();
    bar.hidden = false;
    bar.removeAttribute("value");
    try {
      await python.call("chat.load", { source }, { signal, onEvent: showProgress });
    } finally {
      bar.hidden = true;
    }
    await onChange(source);
    return `${source.model.split("/").at(-1)} is ready`;
  }

  function loadFromFolder(model) {
    folder.model = model;
    address.value = "";
    loader.restart();
  }

  /** Python gets URLs, so that it can open the model again if its worker was ended. */
  function useFolder(chosen) {
    const paths = chosen.map((file) => file.webkitRelativePath || file.name);
    const models = paths.filter((path) => path.toLowerCase().endsWith(".onnx")).sort();
    if (models.length === 0) throw new Error("There is no .onnx file here. Choose the folder that holds the model.");
    for (const url of Object.values(folder?.files ?? {})) URL.revokeObjectURL(url);
    folder = { files: Object.fromEntries(chosen.map((file, index) => [paths[index], URL.createObjectURL(file)])) };
    const choice = select(models, { onchange: () => loadFromFolder(choice.value) });
    variants.replaceChildren(...(models.length > 1 ? [field("The folder has several models", choice)] : []));
    loadFromFolder(models[0]);
    return models[0];
  }

  address.onkeydown = ({ key }) => {
    if (key === "Enter") loader.restart();
  };
  const picker = filePicker(view, { noun: "folder", multiple: true, isFolder: true }, useFolder);
  const byUrl = element("div.entry", {}, address, loader.control);
  return element("div.card.chooser", {}, picker, element("div.form", {}, byUrl, variants, bar, loader.status, problem));
}

/** The address of a folder stands for its model.onnx. */
function modelUrl(text) {
  const url = text && URL.parse(text, location.href);
  if (!url?.protocol?.startsWith("http")) throw new Error("Choose a folder, or give the URL of an .onnx file.");
  if (!url.pathname.toLowerCase().endsWith(".onnx")) url.pathname = url.pathname.replace(/\/?$/, "/model.onnx");
  return url.href;
}
