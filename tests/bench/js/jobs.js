// What the `jobs` and `arrays` groups need of JavaScript, as the global `jobs`.
import { openJaxProgram } from "./jax-programs.js";
import { JobLog } from "./job-log.js";
import * as ortGeneration from "./ort-generation.js";
import * as ortJob from "./ort-job.js";
import { describeAdapter } from "./spinner.js";
import * as wllama from "./wllama-job.js";

/** From now on the browser offers none of these features, so a job opens its device as it would anywhere else. */
function hideFeatures(names) {
  const offered = Object.getOwnPropertyDescriptor(GPUAdapter.prototype, "features").get;
  Object.defineProperty(GPUAdapter.prototype, "features", {
    get() {
      return new Set(offered.call(this)).difference(new Set(names));
    },
  });
}

/** Its clock hooks into WebGPU, so it is imported only once all else is timed. */
async function measureCopy() {
  const { measureCeilings } = await import("./ceilings.js");
  return (await measureCeilings(["copy"])).rates;
}

globalThis.jobs = {
  describeAdapter,
  hideFeatures,
  JobLog,
  measureCopy,
  openJaxProgram,
  ort: { ...ortJob, ...ortGeneration },
  wllama,
};
