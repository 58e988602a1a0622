// Opens an ONNX model, runs it on made-up inputs, and shows where the time goes.

import { element, field, select, whileWaiting } from "../dom.js";
import { filePicker } from "../file-picker.js";
import { job } from "../job.js";
import { outputPane } from "../output.js";

const FILLS = [
  ["random", "random values"],
  ["ones", "ones"],
  ["zeros", "zeros"],
];

export default {
  id: "model",
  tab: "Model",
  title: "Run an ONNX model",
  summary: "See its inputs, run it, and see the time by node. If it keeps weights in other files, choose those too.",
  needsGpu: true,
  mount,
};

async function mount(root, { python }) {
  let model = await whileWaiting(root, open(python, []));
  const output = outputPane(python);
  const runner = job("Run", python, run, output.showError);
  const form = element("form.form", { onsubmit: (event) => event.preventDefault() }, model.fields);
  form.onkeydown = ({ key, target }) => {
    if (key === "Enter" && target.matches("input")) runner.start();
  };

  function run(signal) {
    return output.call("model.run", { files: model.files, ...model.readFields() }, { signal });
  }

  async function useFiles(chosen) {
    const names = chosen.map((file) => file.name).join(", ");
    await runner.stop();
    output.clear();
    runner.status.textContent = `Opening ${names}…`;
    runner.control.disabled = form.inert = true;
    try {
      const opened = await open(python, chosen);
      release(model.files);
      model = opened;
      form.replaceChildren(...model.fields);
      return names;
    } finally {
      runner.control.disabled = form.inert = false;
      runner.start();
    }
  }

  const picker = filePicker(root, { noun: "model", multiple: true }, useFiles);
  const toolbar = element("div.toolbar", {}, runner.control, runner.status);
  const cards = [element("div.card", {}, picker, form), element("div.card.result", {}, toolbar, output.node)];
  root.append(element("div.columns", {}, cards));
  runner.start();
}

/** Python gets URLs, so that it can open the model again after Stop has ended its worker. No files is the sample. */
async function open(python, chosen) {
  const files = chosen.map((file) => ({ name: file.name, url: URL.createObjectURL(file) }));
  try {
    return { files, ...describe(await python.call("model.describe", { files })) };
  } catch (error) {
    release(files);
    throw error;
  }
}

function release(files) {
  for (const { url } of files) URL.revokeObjectURL(url);
}

function describe({ title, inputs, outputs, sizes }) {
  const sizeFields = Object.entries(sizes).map(([name, value]) => [name, sizeInput(value)]);
  const fillFields = inputs.map(({ name, dtype }) => [name, fillSelect(name, dtype)]);
  const fields = [
    element("h3", {}, title),
    element("h4", {}, "Inputs"),
    ...inputs.map((input, index) => valueRow(input, fillFields[index][1])),
    element("h4", {}, "Outputs"),
    ...outputs.map((value) => valueRow(value)),
  ];
  if (sizeFields.length > 0) {
    const labelled = sizeFields.map(([name, control]) => field(name, control));
    fields.push(element("h4", {}, "Dimensions that vary"), element("div.pair", {}, labelled));
  }
  const values = (controls) => Object.fromEntries(controls.map(([name, control]) => [name, control.value]));
  return { fields, readFields: () => ({ sizes: values(sizeFields), fills: values(fillFields) }) };
}

function sizeInput(value) {
  return element("input", { value, inputmode: "numeric" });
}

function fillSelect(name, dtype) {
  // Integers are mostly indices or masks, for which a random value may be out of range.
  return select(dtype.startsWith("float") ? FILLS : FILLS.slice(1), { "aria-label": `Values of ${name}` });
}

function valueRow({ name, dtype, shape }, control) {
  const type = shape ? `${dtype}[${shape.map((size) => size ?? "?").join(", ")}]` : dtype;
  return element("div.value", {}, element("code", {}, element("b", {}, name), element("span", {}, type)), control);
}
