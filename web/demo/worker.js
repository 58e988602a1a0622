// Runs Pyodide, and answers the page's requests one at a time.

import { onFatalError } from "../common/platform.js";
import { fetchText } from "./fetch-text.js";
import { strictly } from "./loading.js";

const MODULES = "session page samples live chat model sample_model inspector first_calls survey variant_cases";
const MOST_PRINTED_BYTES = 100_000;

let printedBytes = 0;

function emit(json, bytes) {
  const view = bytes?.getBuffer("u8");
  const data = view?.data.slice();
  view?.release();
  postMessage({ event: { ...JSON.parse(json), data } }, data ? [data.buffer] : []);
}

/** The picture stays on the GPU if it is there. */
function emitCanvas(json, canvas) {
  const bitmap = canvas.transferToImageBitmap();
  postMessage({ event: { ...JSON.parse(json), bitmap } }, [bitmap]);
}

const nextFrame = () => new Promise(requestAnimationFrame);
const importTokenizers = () => import("../tokenizers/tokenizers.mjs");

/** Output has a limit, or a loop that prints would leave the page no time for its Stop button. */
function printer() {
  const decoder = new TextDecoder();
  return (bytes) => {
    const room = MOST_PRINTED_BYTES - printedBytes;
    printedBytes += bytes.length;
    if (room >= 0) {
      const text = decoder.decode(bytes.subarray(0, room), { stream: true });
      postMessage({ event: { kind: "text", text: bytes.length > room ? `${text}\n[The rest is left out.]` : text } });
    }
    return bytes.length;
  };
}

async function fetchModule(name) {
  return [name, await fetchText(`python/${name}.py`)];
}

async function boot() {
  postMessage({ stage: { done: 0.15, text: "Loading Python, NumPy and wgkernels…" } });
  const { loadPyodide } = await import("../pyodide/pyodide.mjs");
  const load = () =>
    Promise.all([loadPyodide({ packages: ["wgkernels"], stdout() {} }), ...MODULES.split(" ").map(fetchModule)]);
  const [pyodide, ...modules] = await strictly(load);
  onFatalError(pyodide, (error) => postMessage({ crash: `Python crashed: ${error.message}` }));

  postMessage({ stage: { done: 0.65, text: "Importing wgkernels…" } });
  pyodide.setStdout({ write: printer() });
  pyodide.setStderr({ write: printer() });
  pyodide.registerJsModule("worker", { emit, emitCanvas, nextFrame, importTokenizers });
  for (const [name, text] of modules) pyodide.FS.writeFile(`${name}.py`, text);
  const { answer, cancel } = pyodide.pyimport("session");
  postMessage({ stage: { done: 0.9, text: "Opening the GPU…" } });
  return { answer: answer.copy(), cancel: cancel.copy() };
}

const booted = boot();

addEventListener("message", async ({ data: { name, args, data, stop } }) => {
  try {
    const { answer, cancel } = await booted;
    if (stop) return cancel();
    printedBytes = 0;
    postMessage({ reply: JSON.parse(await answer(name, JSON.stringify(args), data)) });
  } catch (error) {
    postMessage({ crash: `Python could not run: ${error.message}` });
  }
});
