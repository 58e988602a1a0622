import { isSoftware, openSpinner } from "./spinner.js";

// Measures the GPU time of any WebGPU library in the page, the same way for each.
// Import it before the library asks for a device, then: await fullClockGpuMs(() => library.run()).
// It stamps every compute pass, so copies and the gaps between passes are not counted.
const CAPACITY = 4096;
const clocks = new Map(); // device -> its query set and how much of it is used
const owners = new WeakMap(); // command encoder -> device
let running = false;

function wrap(Class, method, replacement) {
  const original = Class.prototype[method];
  Class.prototype[method] = function (descriptor) {
    return replacement(this, descriptor, (changed) => original.call(this, changed));
  };
}

wrap(GPUAdapter, "requestDevice", (_, descriptor, request) =>
  request({
    ...descriptor,
    requiredFeatures: [...new Set([...(descriptor?.requiredFeatures ?? []), "timestamp-query"])],
  }),
);

wrap(GPUDevice, "createCommandEncoder", (device, descriptor, create) => {
  const encoder = create(descriptor);
  owners.set(encoder, device);
  return encoder;
});

wrap(GPUCommandEncoder, "beginComputePass", (encoder, descriptor, begin) => {
  if (!running) return begin(descriptor);
  const device = owners.get(encoder);
  if (!clocks.has(device))
    clocks.set(device, { querySet: device.createQuerySet({ type: "timestamp", count: CAPACITY }), used: 0 });
  const clock = clocks.get(device);
  if (clock.used === CAPACITY) throw Error(`more than ${CAPACITY / 2} compute passes in one measurement`);
  const timestampWrites = {
    querySet: clock.querySet,
    beginningOfPassWriteIndex: clock.used++,
    endOfPassWriteIndex: clock.used++,
  };
  return begin({ ...descriptor, timestampWrites });
});

async function readMs(device, { querySet, used }) {
  const { QUERY_RESOLVE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
  const resolved = device.createBuffer({ size: used * 8, usage: QUERY_RESOLVE | COPY_SRC });
  const staging = device.createBuffer({ size: used * 8, usage: COPY_DST | MAP_READ });
  const encoder = device.createCommandEncoder();
  encoder.resolveQuerySet(querySet, 0, used, resolved, 0);
  encoder.copyBufferToBuffer(resolved, 0, staging, 0, used * 8);
  device.queue.submit([encoder.finish()]);
  await staging.mapAsync(GPUMapMode.READ);
  const ns = new BigInt64Array(staging.getMappedRange()).reduce(
    (sum, stamp, i) => (i % 2 ? sum + stamp : sum - stamp),
    0n,
  );
  for (const resource of [querySet, resolved, staging]) resource.destroy();
  return Number(ns) / 1e6;
}

/** Milliseconds of GPU time in the compute passes that `work` submits before it resolves. */
export async function gpuMs(work) {
  clocks.clear();
  running = true;
  try {
    await work();
  } finally {
    running = false;
  }
  let total = 0;
  for (const [device, clock] of clocks) total += await readMs(device, clock);
  return total;
}

// A GPU slows its clock under light load, fivefold on an H200, and takes a second to recover.
// A fixed piece of arithmetic both wakes it and tells how fast it is running.
async function startGauge() {
  const { device, spin } = await openSpinner();
  if (isSoftware(device.adapterInfo)) return async () => true;
  let best = Infinity;
  for (const end = performance.now() + 3000; performance.now() < end; ) best = Math.min(best, await gpuMs(spin));
  return async () => (await gpuMs(spin)) < 1.05 * best;
}

let gauge;

/**
 * As gpuMs, but only a sample with the GPU at full clock before and after it counts. Keep `work` short.
 * Gives null if there was no such sample within `patienceMs`.
 */
export async function fullClockGpuMs(work, patienceMs) {
  gauge ??= startGauge();
  const atFullClock = await gauge;
  for (const end = performance.now() + patienceMs; performance.now() < end; ) {
    if (!(await atFullClock())) continue;
    const ms = await gpuMs(work);
    if (await atFullClock()) return ms;
  }
  return null;
}
