// Relays the command line's requests to the worker, and the worker's output back.
// Output goes through this thread so that it keeps flowing while Python is busy.

const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
const unsent = []; // runs of output, each { url, chunks } for one stream
let sent = Promise.resolve();
let settle;
let crash;

function queueOutput({ url, bytes }) {
  if (unsent.at(-1)?.url !== url) {
    unsent.push({ url, chunks: [] });
    sent = sent.then(sendOldestOutput);
  }
  unsent.at(-1).chunks.push(bytes);
}

function sendOldestOutput() {
  const { url, chunks } = unsent.shift();
  return fetch(url, { method: "POST", body: new Blob(chunks) });
}

worker.onmessage = ({ data: { output, reply } }) => {
  if (output) return queueOutput(output);
  if ("crash" in reply) crash = reply;
  settle?.(reply);
};

// What the worker throws, it reports itself: an error event here means that its script did not load.
worker.onerror = () => {
  crash = { crash: "its worker did not start" };
  settle?.(crash);
};

/** Resolves to { value }, { error }, { exit } or { crash }, once all the output before it has been delivered. */
globalThis.request = async (action, args) => {
  const replied = new Promise((resolve) => {
    settle = resolve;
  });
  worker.postMessage({ action, args });
  const reply = crash ?? (await replied);
  await sent;
  return reply;
};
