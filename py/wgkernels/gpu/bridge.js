// The part of the runtime that would be too slow over Pyodide's foreign function interface, where a dispatch
// costs 52 µs against 3 µs here. It decides nothing: Python says what to create and what to run.
(() => {
  const ERROR_FILTERS = ["out-of-memory", "internal", "validation"];
  const WAIT_FOR_LOSS_MS = 1000;
  const PAUSE_PER_WAIT = 1 / 8;

  const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

  /**
   * Left alone, Chromium looks for finished work every 2 ms, and Firefox every 100 ms. Both also look when they get a
   * submit, so this sends empty ones until `arrival` settles. Each waits for an answer, and pauses grow with the wait.
   */
  async function prodUntil(device, arrival) {
    const start = performance.now();
    const pause = () => sleep((performance.now() - start) * PAUSE_PER_WAIT);
    let arrived = false;
    arrival.then(() => (arrived = true));
    for (await pause(); !arrived; await pause()) {
      device.pushErrorScope("validation");
      device.queue.submit([]);
      await device.popErrorScope().catch(() => arrival);
    }
  }

  /** Views a Python buffer for one call. `to_js` and `assign` corrupt one that lies above 2 GiB in the heap. */
  function withBytes(source, use) {
    if (source instanceof Uint8Array) return use(source);
    const view = source.getBuffer("u8");
    try {
      return use(view.data);
    } finally {
      view.release();
    }
  }

  /** Firefox's error says only that a shader is invalid, and keeps the cause with the module. */
  async function withCause(verdict, module) {
    const info = await module?.getCompilationInfo().catch(() => null);
    const cause = info?.messages.find(({ type }) => type === "error")?.message ?? "";
    return verdict.includes(cause) ? verdict : cause;
  }

  function writeEach(device, writes, bytes) {
    for (let at = 0, start = 0; at < writes.length; start += writes[at + 1], at += 2) {
      device.queue.writeBuffer(writes[at], 0, bytes, start, writes[at + 1]);
    }
  }

  /** WebGPU reports errors late and throws none. The scopes close at once, so a page's own errors stay its own. */
  function withVerdict(device, action) {
    let result, thrown;
    for (const filter of ERROR_FILTERS) device.pushErrorScope(filter);
    try {
      result = action();
    } catch (error) {
      thrown = error;
    }
    const errors = ERROR_FILTERS.map(() => device.popErrorScope().catch((error) => error));
    return [result, Promise.all(errors).then((found) => (thrown ?? found.findLast(Boolean))?.message ?? null)];
  }

  /** Compiles in the background, beside others. Only a submit that cannot wait for that compiles it on the spot. */
  class Pipeline {
    #device;
    #descriptor;
    #compiled;
    #settle;
    #started;

    constructor(device, code, entries) {
      this.#device = device;
      this.entries = entries;
      const [module, described] = withVerdict(device, () => {
        this.layout = device.createBindGroupLayout({ entries });
        const compute = { module: device.createShaderModule({ code }), entryPoint: "main" };
        this.#descriptor = { layout: device.createPipelineLayout({ bindGroupLayouts: [this.layout] }), compute };
        return compute.module;
      });
      this.verdict = Promise.all([described, new Promise((resolve) => (this.#settle = resolve))])
        .then((verdicts) => verdicts.find(Boolean) ?? null)
        .then((verdict) => verdict && withCause(verdict, module));
    }

    /** Gives a promise that it has compiled or failed. */
    start() {
      this.#started ??= this.#compile().then(this.#settle);
      return this.#started;
    }

    async #compile() {
      try {
        const compiled = await this.#device.createComputePipelineAsync(this.#descriptor);
        this.#compiled ??= compiled;
        return null;
      } catch (error) {
        return error.message || String(error);
      }
    }

    /** One that fails is invalid, and voids the submit that uses it. */
    now() {
      if (!this.#compiled) {
        const [compiled, verdict] = withVerdict(this.#device, () =>
          this.#device.createComputePipeline(this.#descriptor),
        );
        this.#compiled = compiled;
        this.#started ??= Promise.resolve(this.#settle(verdict));
      }
      return this.#compiled;
    }
  }

  return class Bridge {
    #device;
    #encoder;
    #pending = new Set();
    #verdicts = [];
    #loss = null;

    constructor(device, encoder) {
      this.#device = device;
      this.#encoder = encoder;
      device.lost.then(({ reason, message }) => (this.#loss = `${reason}: ${message}`));
    }

    #checked(action) {
      const [result, verdict] = withVerdict(this.#device, action);
      this.#verdicts.push(verdict);
      return result;
    }

    /** `lost` resolves some time after `destroy` returns, and until then the device would pass for a working one. */
    watchForDestroy() {
      const destroy = this.#device.destroy.bind(this.#device);
      this.#device.destroy = () => {
        this.#loss ??= "destroyed: its destroy() was called";
        destroy();
      };
    }

    close() {
      this.#encoder.destroy();
    }

    loss() {
      return this.#loss;
    }

    buffer(size, usage) {
      return this.#checked(() => this.#device.createBuffer({ size, usage }));
    }

    write(buffer, offset, source) {
      this.#checked(() => withBytes(source, (bytes) => this.#device.queue.writeBuffer(buffer, offset, bytes)));
    }

    pipeline(code, kinds) {
      const pipeline = new Pipeline(this.#device, code, this.#encoder.layoutEntries(kinds));
      this.#pending.add(pipeline);
      this.#verdicts.push(pipeline.verdict);
      return pipeline;
    }

    /** Starts all pipelines that are pending, and gives a promise that they are done. Gives nothing if there are none. */
    compile() {
      if (!this.#pending.size) return undefined;
      const finish = (pipeline) => pipeline.start().then(() => this.#pending.delete(pipeline));
      return Promise.all([...this.#pending].map(finish)).then(() => undefined);
    }

    routine(pipelines, passesJson, arity, own) {
      return this.#encoder.routine(pipelines, JSON.parse(passesJson), arity, own);
    }

    clearing() {
      return this.#encoder.clearing();
    }

    link(routines, sitesJson, arity, own) {
      return this.#encoder.link(routines, JSON.parse(sitesJson), arity, own);
    }

    /**
     * The lists are flat. `writes` has a buffer and a size for each piece of `written`. `maps` has a buffer and a size.
     * The encoder takes the rest. Resolves to JSON with a verdict for each checked call since the last submit, then one
     * for the writes and one for the commands.
     */
    submit(writes, written, commands, numbers, maps, logs, timed) {
      if (writes.length) this.#checked(() => withBytes(written, (bytes) => writeEach(this.#device, writes, bytes)));
      else this.#verdicts.push(null);
      const options = { timed, isAwaited: maps.length > 0 };
      const encode = (bytes) => this.#encoder.submit(commands, new Uint32Array(bytes.slice().buffer), logs, options);
      const { faults = [], nanoseconds = [] } =
        this.#checked(() => commands.length && withBytes(numbers, encode)) || {};
      this.compile();
      const verdicts = Promise.all(this.#verdicts.splice(0));
      const mapped = maps.length ? this.#map(maps) : [];
      if (maps.length) verdicts.then(() => prodUntil(this.#device, mapped));
      return this.#report(verdicts, mapped, Promise.allSettled(faults), nanoseconds);
    }

    #map(maps) {
      const mapped = [];
      this.#checked(() => {
        for (let at = 0; at < maps.length; at += 2) {
          mapped.push(maps[at].mapAsync(GPUMapMode.READ, 0, maps[at + 1]).then(() => null, String));
        }
      });
      this.#verdicts.pop(); // Each map has its own, and the scope only keeps it off the console.
      return Promise.all(mapped);
    }

    async #report(...pending) {
      const [verdicts, maps, logs, nanoseconds] = await Promise.all(pending);
      const faults = logs.flatMap(({ value }) => value ?? []);
      const unread = logs.find(({ reason }) => reason);
      if ((unread || maps.some(Boolean)) && !verdicts.some(Boolean)) {
        // A map fails before `lost` says why.
        await Promise.race([this.#device.lost, sleep(WAIT_FOR_LOSS_MS)]);
      }
      if (unread) verdicts.push(verdicts.pop() ?? `its fault logs could not be read: ${unread.reason}`);
      return JSON.stringify({ verdicts, maps, faults, nanoseconds, loss: this.#loss });
    }

    read(staging, offset, target) {
      withBytes(target, (bytes) => bytes.set(new Uint8Array(staging.getMappedRange(offset, bytes.length))));
    }
  };
})();
