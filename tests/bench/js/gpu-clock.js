import { isSoftware, openSpinner } from "./spinner.js";

// Measures the GPU time of any WebGPU library in the page, the same way for each.
// Import it before the library asks for a device, then: await fullClockGpuMs(() => library.run()).
// It stamps every compute pass, so copies and the gaps between passes are not counted.
const CAPACITY = 4096;
const clocks = new WeakMap(); // device -> its query set, how much of it is used, and the buffers to read it through
const stamped = new Set(); // the clocks that this measurement has used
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
  if (!clocks.has(device)) clocks.set(device, newClock(device));
  const clock = clocks.get(device);
  stamped.add(clock);
  if (clock.used === CAPACITY) throw Error(`more than ${CAPACITY / 2} compute passes in one measurement`);
  const timestampWrites = {
    querySet: clock.querySet,
    beginningOfPassWriteIndex: clock.used++,
    endOfPassWriteIndex: clock.used++,
  };
  return begin({ ...descriptor, timestampWrites });
});

function newClock(device) {
  const { QUERY_RESOLVE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
  return {
    device,
    querySet: device.createQuerySet({ type: "timestamp", count: CAPACITY }),
    used: 0,
    resolved: device.createBuffer({ size: CAPACITY * 8, usage: QUERY_RESOLVE | COPY_SRC }),
    staging: device.createBuffer({ size: CAPACITY * 8, usage: COPY_DST | MAP_READ }),
  };
}

async function readMs({ device, querySet, used, resolved, staging }) {
  const encoder = device.createCommandEncoder();
  encoder.resolveQuerySet(querySet, 0, used, resolved, 0);
  encoder.copyBufferToBuffer(resolved, 0, staging, 0, used * 8);
  device.queue.submit([encoder.finish()]);
  await staging.mapAsync(GPUMapMode.READ);
  const ns = new BigInt64Array(staging.getMappedRange(0, used * 8)).reduce(
    (sum, stamp, i) => (i % 2 ? sum + stamp : sum - stamp),
    0n,
  );
  staging.unmap();
  return Number(ns) / 1e6;
}

/** Milliseconds of GPU time in the compute passes that `work` submits before it resolves. */
export async function gpuMs(work) {
  for (const clock of stamped) clock.used = 0;
  stamped.clear();
  running = true;
  try {
    await work();
  } finally {
    running = false;
  }
  let total = 0;
  for (const clock of stamped) total += await readMs(clock);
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

// The check after one sample is also the check before the next, if that follows within this time.
const AT_ONCE_MS = 1;
let gauge;
let checkedAt = -Infinity;

/**
 * As gpuMs, but only a sample with the GPU at full clock before and after it counts. Keep `work` short.
 * Gives null if there was no such sample within `patienceMs`.
 */
export async function fullClockGpuMs(work, patienceMs) {
  gauge ??= startGauge();
  const atFullClock = await gauge;
  for (const end = performance.now() + patienceMs; performance.now() < end; ) {
    if (performance.now() - checkedAt > AT_ONCE_MS && !(await atFullClock())) continue;
    const ms = await gpuMs(work);
    const held = await atFullClock();
    checkedAt = held ? performance.now() : -Infinity;
    if (held) return ms;
  }
  return null;
}
