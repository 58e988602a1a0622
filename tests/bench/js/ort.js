// ONNX Runtime Web as a contender: inputs and outputs stay in GPU buffers.
import { importOrt, PROVIDER } from "./ort-library.js";
import { readRuns } from "./readback.js";

// The first session of each copy is never released: ORT closes its device with its last, and opening one is slow.
const firstSessions = new Map();
let copies;

export async function load() {
  copies = { whole: await importOrt(), plain: await importOrt("plain") };
}

const isMatrices = (feature) => feature.endsWith("subgroup-matrix");

/** ORT has no setting for this, and takes every feature that the adapter shows when it opens its device. */
async function hidingMatrices(work) {
  const features = Object.getOwnPropertyDescriptor(GPUAdapter.prototype, "features");
  Object.defineProperty(GPUAdapter.prototype, "features", {
    get() {
      return new Set([...features.get.call(this)].filter((feature) => !isMatrices(feature)));
    },
  });
  try {
    return await work();
  } finally {
    Object.defineProperty(GPUAdapter.prototype, "features", features);
  }
}

function upload(ort, device, { bytes, shape, dtype }) {
  const { STORAGE, COPY_SRC, COPY_DST } = GPUBufferUsage;
  const size = 16 * Math.ceil(bytes.length / 16);
  const buffer = device.createBuffer({ size, usage: STORAGE | COPY_SRC | COPY_DST });
  const whole = bytes.length - (bytes.length % 4);
  device.queue.writeBuffer(buffer, 0, bytes, 0, whole);
  if (whole < bytes.length) {
    const lastWord = new Uint8Array(4);
    lastWord.set(bytes.subarray(whole));
    device.queue.writeBuffer(buffer, whole, lastWord);
  }
  return ort.Tensor.fromGpuBuffer(buffer, { dataType: dtype, dims: shape });
}

/** Gives null if some of the model would run on the CPU. */
export async function open({ model, layout, weights, matrices }, arrays) {
  const ort = matrices ? copies.whole : copies.plain;
  const isWeight = ({ name }) => weights.includes(name);
  const inputs = arrays.filter((array) => !isWeight(array));
  const create = () =>
    ort.InferenceSession.create(model, {
      executionProviders: [{ ...PROVIDER, preferredLayout: layout }],
      externalData: arrays.filter(isWeight).map(({ name, bytes }) => ({ path: name, data: bytes })),
      preferredOutputLocation: "gpu-buffer",
      logSeverityLevel: 4,
      extra: { session: { disable_cpu_ep_fallback: "1" } },
    });
  let session;
  try {
    session = await (matrices ? create() : hidingMatrices(create));
  } catch (error) {
    if (/fallback to CPU EP has been explicitly disabled/.test(error.message)) return null;
    throw error;
  }
  if (!firstSessions.has(ort)) firstSessions.set(ort, session);
  const device = await ort.env.webgpu.device;
  if (!matrices && [...device.features].some(isMatrices)) throw Error("ORT opened its device with matrices");
  const feeds = Object.fromEntries(inputs.map((input) => [input.name, upload(ort, device, input)]));
  const call = async (replaced) => (await session.run({ ...feeds, ...replaced }))[session.outputNames[0]];
  return {
    async sample(runs) {
      const output = await call();
      const bytes = await readRuns(output.gpuBuffer, runs);
      output.dispose();
      return bytes;
    },
    async work() {
      (await call()).dispose();
    },
    async chain(count) {
      let output = await call();
      for (let i = 1; i < count; i++) {
        const input = output;
        output = await call({ [session.inputNames[0]]: input });
        input.dispose();
      }
      await device.queue.onSubmittedWorkDone();
      output.dispose();
    },
    async close() {
      if (session !== firstSessions.get(ort)) await session.release();
      for (const feed of Object.values(feeds)) feed.gpuBuffer.destroy();
    },
  };
}
