// How every contender and ceiling is timed.
import { fullClockGpuMs, gpuMs } from "./gpu-clock.js";

const PATIENCE_MS = 2500;
const WORN_PATIENCE_MS = 200; // Once the clock has failed to settle, until it does again.
const SLOW_MS = 40;
// The gauge runs on a device of its own, and the first pass after it finds the GPU's caches cold.
const QUICK_MS = 0.2;
const QUICK_CALLS = 6;
const WALL_ROUNDS = 3;

let heater;
let patienceMs = PATIENCE_MS;

export function startHeater() {
  heater = new Worker(new URL("heater.js", import.meta.url), { type: "module" });
  heater.postMessage(true);
}

async function withGpuToItself(measure) {
  if (!heater) return measure();
  await new Promise((resolve) => {
    heater.onmessage = resolve;
    heater.postMessage(false);
  });
  try {
    return await measure();
  } finally {
    heater.postMessage(true);
  }
}

async function repeat(work, calls) {
  for (let call = 0; call < calls; call++) await work();
}

function summarize(times) {
  const sorted = times.toSorted((a, b) => a - b);
  return { ms: sorted[sorted.length >> 1], samples: times };
}

/**
 * The median GPU time of `work`, which must be warm. Slow work gets two samples.
 * If the clock will not settle, the time is taken regardless and marked `unsettled`.
 */
export function timeOnGpu(work, samples) {
  return withGpuToItself(async () => {
    const times = [];
    while (times.length < (times[0] > SLOW_MS ? Math.min(samples, 2) : samples)) {
      const calls = times.length && times[0] < QUICK_MS ? QUICK_CALLS : 1;
      const ms = await fullClockGpuMs(() => repeat(work, calls), patienceMs);
      if (ms === null) break;
      times.push(ms / calls);
    }
    patienceMs = times.length ? PATIENCE_MS : WORN_PATIENCE_MS;
    if (times.length) return summarize(times);
    return { ...summarize([await gpuMs(work), await gpuMs(work), await gpuMs(work)]), unsettled: true };
  });
}

/** The median wall time of one call, where `chain(count)` queues that many and waits for the last. */
export function timeQueued(chain, count) {
  return withGpuToItself(async () => {
    await chain(10);
    const times = [];
    while (times.length < WALL_ROUNDS) {
      const start = performance.now();
      await chain(count);
      times.push((performance.now() - start) / count);
    }
    return summarize(times);
  });
}
