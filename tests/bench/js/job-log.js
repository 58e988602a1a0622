// Watches a job from outside, in the same way for any library. Import it before the library makes a pipeline.
const HEARTBEAT_MS = 5;

const counts = { shaders: 0, dispatches: 0, submits: 0 };
const compiling = []; // [start, end] for each pipeline

function watch(Class, method, afterwards) {
  const original = Class.prototype[method];
  Class.prototype[method] = function (...parameters) {
    const result = original.apply(this, parameters);
    afterwards(this, result);
    return result;
  };
}

function compilingUntil(done) {
  const span = [performance.now(), Number.MAX_VALUE];
  const end = () => (span[1] = performance.now());
  counts.shaders++;
  compiling.push(span);
  done.then(end, end);
}

watch(GPUDevice, "createComputePipelineAsync", (_, pipeline) => compilingUntil(pipeline));
// This returns at once. The GPU's process takes commands in order, so it answers the next one when it has compiled.
watch(GPUDevice, "createComputePipeline", (device) => {
  device.pushErrorScope("validation");
  compilingUntil(device.popErrorScope());
});
watch(GPUComputePassEncoder, "dispatchWorkgroups", () => counts.dispatches++);
watch(GPUComputePassEncoder, "dispatchWorkgroupsIndirect", () => counts.dispatches++);
watch(GPUQueue, "submit", () => counts.submits++);

/** What jobs/timeline.py reads. Of each result it keeps the size, and `sampleSize` values or so for the check. */
export class JobLog {
  #marks = [];
  #results = [];
  #sampleSize;
  #heartbeat;
  #lastBeat;
  #longestGap = 0;

  constructor(sampleSize) {
    this.#sampleSize = sampleSize;
  }

  #beat() {
    const now = performance.now();
    this.#longestGap = Math.max(this.#longestGap, now - this.#lastBeat);
    this.#lastBeat = now;
  }

  start() {
    this.#heartbeat = setInterval(() => this.#beat(), HEARTBEAT_MS);
    this.#lastBeat = performance.now();
    this.mark("start");
  }

  mark(name) {
    this.#beat();
    this.#marks.push({ name, at: this.#lastBeat, blocked: this.#longestGap, ...counts });
    this.#longestGap = 0;
  }

  /** Takes the same values as `sampled` in jobs/tasks.py. */
  result(data) {
    const stride = Math.floor(data.length / this.#sampleSize) | 1;
    const values = Array.from({ length: Math.ceil(data.length / stride) }, (_, index) => data[index * stride]);
    this.#results.push({ size: data.length, values });
    this.mark("result");
  }

  token(id) {
    this.#results.push(id);
    this.mark("result");
  }

  finish() {
    clearInterval(this.#heartbeat);
    return { marks: this.#marks, results: this.#results, compiling };
  }
}
