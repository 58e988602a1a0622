// All that the benchmark's Python needs of JavaScript, as the global `bench`.
// Import it before any library opens a device.
import { measureCeilings } from "./ceilings.js";
import * as jax from "./jax.js";
import * as ort from "./ort.js";
import { deviceWasLost, readRuns } from "./readback.js";
import { describeAdapter } from "./spinner.js";
import { startHeater, timeOnGpu, timeQueued } from "./timing.js";

const PEERS = { ort, jax };
const loaded = {};

/** A peer ready to run one case, or null if it cannot on the GPU. `buffers` are proxies of the inputs' bytes. */
async function openPeer(name, description, buffers) {
  loaded[name] ??= PEERS[name].load(`/peers/${name}`);
  await loaded[name];
  const views = buffers.map((proxy) => proxy.getBuffer("u8"));
  try {
    const inputs = description.inputs.map((input, i) => ({ ...input, bytes: views[i].data }));
    return await PEERS[name].open(description, inputs);
  } finally {
    for (const view of views) view.release();
  }
}

globalThis.bench = {
  describeAdapter,
  deviceWasLost,
  measureCeilings,
  openPeer,
  readRuns,
  startHeater,
  timeOnGpu,
  timeQueued,
};
