// Boots Pyodide with wgkernels installed, and runs what the command line sends.

import { onFatalError, requestAdapter } from "../common/platform.js";
import { connectConsole, connectStreams } from "./streams.js";

const RUN_CODE = `
import json, sys
from pyodide.code import eval_code_async

namespace = {"__name__": "__page__"}

async def run_code(code, data):
    namespace["data"] = data.to_bytes()
    try:
        value = await eval_code_async(code, namespace)
    finally:
        for stream in (sys.__stdout__, sys.__stderr__):
            if not stream.closed:
                stream.flush()
    return value if isinstance(value, bytes) else json.dumps(value)

run_code
`;

let pyodide;
let runCode;
let channel;

async function describeAdapter() {
  const adapter = await requestAdapter();
  if (!adapter) return "none";
  const { vendor, architecture, description } = adapter.info;
  return [vendor, architecture, description && `(${description})`].filter(Boolean).join(" ");
}

async function fetchData() {
  const response = await fetch(`${channel}/data`);
  return new Uint8Array(await response.arrayBuffer());
}

async function install(wheels, ownWheel) {
  const errors = [];
  await pyodide.loadPackage(wheels, { messageCallback() {}, errorCallback: (message) => errors.push(message) });
  if (errors.length > 0) throw new Error(errors.join("\n"));
  await pyodide.pyimport("micropip").install(ownWheel);
}

const actions = {
  async boot({ modules, wheels, ownWheel, terminals, channel: path }) {
    channel = path;
    connectConsole(channel);
    for (const url of modules) await import(url);
    const adapter = describeAdapter();
    const { loadPyodide } = await import("/pyodide/pyodide.mjs");
    pyodide = globalThis.pyodide = await loadPyodide();
    onFatalError(pyodide, (error) => postMessage({ reply: exitReply(error) ?? { crash: String(error) } }));
    connectStreams(pyodide, channel, terminals);
    await install(wheels, ownWheel);
    runCode = pyodide.runPython(RUN_CODE, { globals: pyodide.toPy({}) });
    return adapter;
  },

  async run({ code, hasData }) {
    const result = await runCode(code, hasData ? await fetchData() : new Uint8Array());
    if (typeof result === "string") return result;
    const buffer = result.getBuffer("u8");
    const body = new Blob([buffer.data]);
    buffer.release();
    result.destroy();
    await fetch(`${channel}/result`, { method: "POST", body });
    return null;
  },

  async evaluate({ expression, argument }) {
    const value = new Function(`return (${expression}\n)`)();
    return typeof value === "function" ? value(argument) : value;
  },

  async unzip({ folder }) {
    pyodide.unpackArchive(await fetchData(), "zip", { extractDir: folder });
  },
};

/** What os._exit() throws is no crash. */
function exitReply(error) {
  return error?.name === "Exit" ? { exit: error.status } : undefined;
}

function errorReply(error) {
  return { error: error?.name === "PythonError" ? error.message : String(error?.stack ?? error) };
}

function reportUncaught(event, error) {
  event.preventDefault();
  if (!exitReply(error)) console.error("Uncaught", error);
}

addEventListener("error", (event) => reportUncaught(event, event.error));
addEventListener("unhandledrejection", (event) => reportUncaught(event, event.reason));
addEventListener("message", async ({ data: { action, args } }) => {
  try {
    postMessage({ reply: { value: await actions[action](args) } });
  } catch (error) {
    postMessage({ reply: exitReply(error) ?? errorReply(error) });
  }
});
