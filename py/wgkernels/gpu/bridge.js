// The part of the runtime that would be too slow over Pyodide's foreign function interface, where a dispatch
// costs 52 µs against 3 µs here. It decides nothing: Python says what to create and what to run.
(() => {
  const ERROR_FILTERS = ["out-of-memory", "internal", "validation"];
  const BINDING_KINDS = {
    u: { type: "uniform" },
    r: { type: "read-only-storage" },
    w: { type: "storage" },
    f: { type: "storage", hasDynamicOffset: true },
  };
  const LOG_BYTES = 16;
  const LOG_STRIDE = 256; // No device needs offsets to be aligned more coarsely.
  const LOGS_AT_ONCE = 256;
  const MAX_SPARE_STAGING = 8;
  const MAX_BIND_GROUP_SETS = 256;
  const STAMPS_PER_QUERY_SET = 4096;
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
    const view = source.getBuffer("u8");
    try {
      use(view.data);
    } finally {
      view.release();
    }
  }

  /** A program's bind groups for the buffers at `commands[at...]`, from a trie that has a level for each. */
  function bindGroups(device, board, program, commands, at) {
    if (program.groups) return program.groups;
    if (program.groupSets >= MAX_BIND_GROUP_SETS) Object.assign(program, { trie: {}, groupSets: 0 });
    let node = program.trie;
    for (let slot = 0; slot < program.arity; slot++) {
      const buffer = commands[at + slot];
      node.children ??= new WeakMap();
      node = node.children.get(buffer) ?? node.children.set(buffer, {}).get(buffer);
    }
    if (!node.groups) {
      program.groupSets++;
      node.groups = program.steps.map(({ layout, bindings }) => {
        if (!layout) return commands[at];
        const entries = bindings.map((place, binding) => {
          if (!place) return { binding, resource: { buffer: board.buffer, size: LOG_BYTES } };
          const [slot, offset, size] = place;
          const buffer = slot < program.arity ? commands[at + slot] : program.own[slot - program.arity];
          return { binding, resource: { buffer, offset, size } };
        });
        return device.createBindGroup({ layout, entries });
      });
    }
    return node.groups;
  }

  /** Gives each dispatch a pass of its own, with a timestamp at either end. */
  class Stopwatch {
    sets = [];
    stamps = 0;

    constructor(device) {
      this.device = device;
    }

    nextPass() {
      const index = this.stamps % STAMPS_PER_QUERY_SET;
      if (index === 0) this.sets.push(this.device.createQuerySet({ type: "timestamp", count: STAMPS_PER_QUERY_SET }));
      this.stamps += 2;
      const querySet = this.sets.at(-1);
      return { timestampWrites: { querySet, beginningOfPassWriteIndex: index, endOfPassWriteIndex: index + 1 } };
    }

    resolve(encoder) {
      const { QUERY_RESOLVE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
      const size = this.stamps * 8;
      this.resolved = this.device.createBuffer({ size, usage: QUERY_RESOLVE | COPY_SRC });
      this.staging = this.device.createBuffer({ size, usage: COPY_DST | MAP_READ });
      this.sets.forEach((set, index) => {
        const first = index * STAMPS_PER_QUERY_SET;
        encoder.resolveQuerySet(set, 0, Math.min(this.stamps - first, STAMPS_PER_QUERY_SET), this.resolved, first * 8);
      });
      encoder.copyBufferToBuffer(this.resolved, 0, this.staging, 0, size);
    }

    async nanoseconds() {
      try {
        await this.staging.mapAsync(GPUMapMode.READ);
        const stamps = new BigInt64Array(this.staging.getMappedRange());
        return Array.from({ length: this.stamps / 2 }, (_, pass) => Number(stamps[2 * pass + 1] - stamps[2 * pass]));
      } catch {
        return []; // The device is lost, which the report says.
      } finally {
        for (const resource of [...this.sets, this.resolved, this.staging]) resource.destroy();
      }
    }
  }

  /** One buffer holds the fault logs of all dispatches, each at an offset of its own. So none needs a bind group. */
  class FaultBoard {
    #buffer;
    #spare = [];

    constructor(device) {
      this.device = device;
    }

    get buffer() {
      const { STORAGE, COPY_SRC, COPY_DST } = GPUBufferUsage;
      const size = LOGS_AT_ONCE * LOG_STRIDE;
      this.#buffer ??= this.device.createBuffer({ size, usage: STORAGE | COPY_SRC | COPY_DST });
      return this.#buffer;
    }

    destroy() {
      for (const buffer of [this.#buffer, ...this.#spare.splice(0)]) buffer?.destroy();
    }

    /** Clears the next `count` logs, or as many as fit. `close` then copies them to be read. */
    open(encoder, count) {
      this.size = Math.min(count, LOGS_AT_ONCE) * LOG_STRIDE;
      encoder.clearBuffer(this.buffer, 0, this.size);
    }

    close(encoder) {
      const usage = GPUBufferUsage.COPY_DST | GPUBufferUsage.MAP_READ;
      const staging = this.#spare.pop() ?? this.device.createBuffer({ size: this.buffer.size, usage });
      encoder.copyBufferToBuffer(this.buffer, 0, staging, 0, this.size);
      return { staging, size: this.size };
    }

    /** Gives the place and the words of each log that holds a fault. */
    async read({ staging, size }, first) {
      await staging.mapAsync(GPUMapMode.READ, 0, size);
      const words = new Int32Array(staging.getMappedRange(0, size));
      const faults = [];
      for (let at = 0, place = first; at < words.length; at += LOG_STRIDE / 4, place++) {
        if (words[at]) faults.push([place, ...words.subarray(at, at + 3)]);
      }
      staging.unmap();
      if (this.#spare.push(staging) > MAX_SPARE_STAGING) this.#spare.pop().destroy();
      return faults;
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

  /** Gives the copies of the fault board. */
  function encodeAndSubmit(device, board, commands, logs, stopwatch) {
    let encoder = device.createCommandEncoder();
    const copies = [];
    let log = 0;
    if (logs) board.open(encoder, logs);
    let pass, boundPipeline;
    const endPass = () => {
      pass?.end();
      pass = boundPipeline = undefined;
    };
    for (let at = 0; at < commands.length; ) {
      const program = commands[at++];
      if (!program) {
        endPass();
        encoder.copyBufferToBuffer(commands[at++], 0, commands[at++], 0, commands[at++]);
        continue;
      }
      const groups = bindGroups(device, board, program, commands, at);
      at += program.arity;
      for (let index = 0; index < groups.length; index++) {
        const { pipeline, x, y, z, submitAfter, logsFaults } = program.steps[index];
        if (!pipeline) {
          endPass();
          encoder.clearBuffer(groups[index]);
          continue;
        }
        if (logsFaults && log && log % LOGS_AT_ONCE === 0) {
          endPass();
          copies.push(board.close(encoder));
          board.open(encoder, logs - log);
        }
        pass ??= encoder.beginComputePass(stopwatch?.nextPass());
        if (pipeline !== boundPipeline) pass.setPipeline(pipeline);
        boundPipeline = pipeline;
        if (logsFaults) pass.setBindGroup(0, groups[index], [(log++ % LOGS_AT_ONCE) * LOG_STRIDE]);
        else pass.setBindGroup(0, groups[index]);
        pass.dispatchWorkgroups(x, y, z);
        if (stopwatch || submitAfter) endPass();
        if (submitAfter) {
          device.queue.submit([encoder.finish()]);
          encoder = device.createCommandEncoder();
        }
      }
    }
    endPass();
    if (logs) copies.push(board.close(encoder));
    stopwatch?.resolve(encoder);
    if (commands.length) device.queue.submit([encoder.finish()]);
    return copies;
  }

  return class Bridge {
    #device;
    #board;
    #verdicts = [];
    #loss = null;

    constructor(device) {
      this.#device = device;
      this.#board = new FaultBoard(device);
      device.lost.then(({ reason, message }) => (this.#loss = `${reason}: ${message}`));
    }

    /** WebGPU reports errors late and throws none. The scopes close at once, so a page's own errors stay its own. */
    #checked(action) {
      let result, thrown;
      for (const filter of ERROR_FILTERS) this.#device.pushErrorScope(filter);
      try {
        result = action();
      } catch (error) {
        thrown = error;
      }
      const errors = ERROR_FILTERS.map(() => this.#device.popErrorScope().catch((error) => error));
      this.#verdicts.push(Promise.all(errors).then((found) => (thrown ?? found.findLast(Boolean))?.message ?? null));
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
      this.#board.destroy();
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

    /** `kinds` has a letter for each binding. The layout is explicit, since a shader may leave a binding unused. */
    pipeline(code, kinds) {
      let module;
      const compiled = this.#checked(() => {
        const device = this.#device;
        const visibility = GPUShaderStage.COMPUTE;
        const entries = [...kinds].map((kind, binding) => ({ binding, visibility, buffer: BINDING_KINDS[kind] }));
        const layout = device.createBindGroupLayout({ entries });
        module = device.createShaderModule({ code });
        const pipeline = device.createComputePipeline({
          layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
          compute: { module, entryPoint: "main" },
        });
        return { pipeline, layout, logsFaults: kinds.includes("f") };
      });
      this.#verdicts.push(this.#verdicts.pop().then((verdict) => verdict && withCause(verdict, module)));
      return compiled;
    }

    /** A binding names one of the `arity` buffers that each run is given or, past those, one of its `own`. Null is a fault log. */
    program(pipelines, stepsJson, arity, own) {
      const steps = JSON.parse(stepsJson).map((step, index) => ({ ...pipelines[index], ...step }));
      return { steps, arity, own, trie: {}, groupSets: 0 };
    }

    /** A program that zeros its buffer. Its step has no pipeline, and the buffer in place of a bind group. */
    clearing() {
      return { steps: [{}], arity: 1, trie: {}, groupSets: 0 };
    }

    /** One program, with its bind groups made, for flat `commands`. `ends` says which of them end a submit. */
    join(commands, ends, arity) {
      return this.#checked(() => {
        const joined = { steps: [], groups: [], arity };
        let at = 0;
        for (const endsSubmit of ends) {
          const program = commands[at++];
          for (const group of bindGroups(this.#device, this.#board, program, commands, at)) joined.groups.push(group);
          for (const step of program.steps) joined.steps.push(step);
          if (endsSubmit) joined.steps.push({ ...joined.steps.pop(), submitAfter: true });
          at += program.arity;
        }
        return joined;
      });
    }

    /**
     * The lists are flat. `writes` has a buffer and a size for each piece of `written`. `commands` has a program and
     * its buffers, or nothing and a copy's source, target and size. `maps` has a buffer and a size. `logs` counts the dispatches that can report a fault. Resolves to JSON
     * with a verdict for each checked call since the last submit, then one for the writes and one for the commands.
     */
    submit(writes, written, commands, maps, logs, timed) {
      if (writes.length) this.#checked(() => withBytes(written, (bytes) => writeEach(this.#device, writes, bytes)));
      else this.#verdicts.push(null);
      const stopwatch = timed ? new Stopwatch(this.#device) : undefined;
      let faults = [];
      this.#checked(() => {
        const copies = encodeAndSubmit(this.#device, this.#board, commands, logs, stopwatch);
        faults = copies.map((copy, index) => this.#board.read(copy, index * LOGS_AT_ONCE));
      });
      const verdicts = Promise.all(this.#verdicts.splice(0));
      const mapped = maps.length ? this.#map(maps) : [];
      if (maps.length) verdicts.then(() => prodUntil(this.#device, mapped));
      return this.#report(verdicts, mapped, Promise.allSettled(faults), stopwatch?.nanoseconds() ?? []);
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
