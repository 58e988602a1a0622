// What the `jobs` group needs of JavaScript, as the global `jobs`.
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

globalThis.jobs = { describeAdapter, hideFeatures, JobLog, ort: { ...ortJob, ...ortGeneration }, wllama };
