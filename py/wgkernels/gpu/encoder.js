// Turns routines, their buffers and their numbers into WebGPU's commands.
(() => {
  const ALIGNMENT = 256; // No device needs offsets to be aligned more coarsely.
  const LOG_BYTES = 16;
  const LOGS_AT_ONCE = 256;
  const MAX_SPARE_STAGING = 8;
  const MAX_BIND_GROUPS = 128;
  const MAX_DYNAMIC_UNIFORMS = 8;
  const UNIFORM_WORDS = 1 << 17;
  const WORDS_PER_LOAD = 1 << 18;
  // While a read waits, the work goes in pieces: the GPU runs one as the browser checks the next, and this encodes a third.
  const STEPS_IN_FIRST_PIECE = 16;
  const STEPS_PER_PIECE = 48;
  const STAMPS_PER_QUERY_SET = 4096;

  const aligned = (words) => Math.ceil(words / (ALIGNMENT / 4)) * (ALIGNMENT / 4);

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
      const size = LOGS_AT_ONCE * ALIGNMENT;
      this.#buffer ??= this.device.createBuffer({ size, usage: STORAGE | COPY_SRC | COPY_DST });
      return this.#buffer;
    }

    destroy() {
      for (const buffer of [this.#buffer, ...this.#spare.splice(0)]) buffer?.destroy();
    }

    /** Clears the next `count` logs, or as many as fit. `close` then copies them to be read. */
    open(encoder, count) {
      this.size = Math.min(count, LOGS_AT_ONCE) * ALIGNMENT;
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
      for (let at = 0, place = first; at < words.length; at += ALIGNMENT / 4, place++) {
        if (words[at]) faults.push([place, ...words.subarray(at, at + 3)]);
      }
      staging.unmap();
      if (this.#spare.push(staging) > MAX_SPARE_STAGING) this.#spare.pop().destroy();
      return faults;
    }
  }

  /** One buffer holds the uniforms of a submit, each at an offset of its own. So new numbers need no new bind group. */
  class UniformArena {
    #buffer;
    #words = new Uint32Array(UNIFORM_WORDS);
    #used = 0;
    #offsets = new Map();

    constructor(device) {
      this.device = device;
    }

    get buffer() {
      const usage = GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST;
      this.#buffer ??= this.device.createBuffer({ size: this.#words.byteLength, usage });
      return this.#buffer;
    }

    destroy() {
      this.#buffer?.destroy();
    }

    get room() {
      return UNIFORM_WORDS - this.#used;
    }

    /** Gives the offset of a copy of the words at `numbers[at]`. Equal layers of a model share one. */
    place(numbers, at, count) {
      let offset = this.#offsets.get(at);
      if (offset === undefined) {
        offset = this.#used * 4;
        for (let word = 0; word < count; word++) this.#words[this.#used + word] = numbers[at + word];
        this.#used += aligned(count);
        this.#offsets.set(at, offset);
      }
      return offset;
    }

    /** The queue keeps writes and submits in order, so the next submit can use the buffer from its start. */
    upload() {
      if (this.#used) this.device.queue.writeBuffer(this.buffer, 0, this.#words, 0, this.#used);
      this.clear();
    }

    clear() {
      this.#used = 0;
      this.#offsets.clear();
    }
  }

  /**
   * A binding has a `slot` among the buffers that each dispatch is given, or a `buffer` of its own, or a uniform's
   * `words`, or else is a fault log. `at` says where its numbers start, as that of the step does for the workgroups.
   */
  function makeStep(pipeline, at, bindings, submitAfter) {
    const uniforms = bindings.filter(({ words }) => words);
    return {
      pipeline,
      at,
      bindings,
      submitAfter,
      buffers: bindings.filter(({ slot, buffer }) => slot !== undefined || buffer),
      dynamic: bindings.filter((_, index) => pipeline?.entries[index].buffer.hasDynamicOffset),
      uniformWords: uniforms.reduce((sum, { words }) => sum + aligned(words), 0),
      keepsGroups: uniforms.length <= MAX_DYNAMIC_UNIFORMS,
      logsFaults: bindings.some(({ at }) => at === undefined),
      trie: {},
      groupCount: 0,
    };
  }

  const bound = (slot, at, arity, own) => (slot < arity ? { slot, at } : { buffer: own[slot - arity], at });

  return class Encoder {
    #device;
    #maxLoad;
    #board;
    #arena;
    #offsets = new Uint32Array(MAX_DYNAMIC_UNIFORMS + 1);

    constructor(device, maxLoad) {
      this.#device = device;
      this.#maxLoad = maxLoad;
      this.#board = new FaultBoard(device);
      this.#arena = new UniformArena(device);
    }

    destroy() {
      this.#board.destroy();
      this.#arena.destroy();
    }

    /** `kinds` has a letter for each binding. The layout is explicit, since a shader may leave a binding unused. */
    layoutEntries(kinds) {
      const types = { u: "uniform", r: "read-only-storage", w: "storage", f: "storage" };
      let uniforms = 0;
      return [...kinds].map((kind, binding) => {
        const hasDynamicOffset = kind === "f" || (kind === "u" && ++uniforms <= MAX_DYNAMIC_UNIFORMS);
        return { binding, visibility: GPUShaderStage.COMPUTE, buffer: { type: types[kind], hasDynamicOffset } };
      });
    }

    /** Slots from `arity` on are its `own` buffers. */
    routine(pipelines, passes, arity, own) {
      let length = 0;
      const take = (count) => {
        length += count;
        return length - count;
      };
      const steps = passes.map(({ bindings, submitAfter }, index) => {
        const at = take(3);
        const placed = bindings.map(({ slot, words }) => {
          if (words) return { words, at: take(words) };
          return slot === undefined ? {} : bound(slot, take(1), arity, own);
        });
        return makeStep(pipelines[index], at, placed, submitAfter);
      });
      return { steps, arity, length };
    }

    /** A routine that zeros its buffer. Its step has no pipeline. */
    clearing() {
      return { steps: [makeStep(undefined, 0, [{ slot: 0, at: 0 }], false)], arity: 1, length: 0 };
    }

    /** One routine for many. Each site says where its routine's numbers start, and then gives it its slots. */
    link(routines, sites, arity, own) {
      let length = 0;
      const steps = sites.flatMap(([start, ...slots], index) => {
        length = Math.max(length, start + routines[index].length);
        const moved = (binding) => {
          if (binding.at === undefined) return binding;
          const at = start + binding.at;
          return binding.slot === undefined ? { ...binding, at } : bound(slots[binding.slot], at, arity, own);
        };
        return routines[index].steps.map(({ pipeline, at, bindings, submitAfter }) =>
          makeStep(pipeline, start + at, bindings.map(moved), submitAfter),
        );
      });
      return { steps, arity, length };
    }

    /** From a trie that has two levels for each buffer: which it is, and how much of it is bound. */
    #bindGroup(step, commands, first, numbers, start) {
      if (step.groupCount >= MAX_BIND_GROUPS || !step.keepsGroups) Object.assign(step, { trie: {}, groupCount: 0 });
      let node = step.trie;
      for (const { slot, buffer, at } of step.buffers) {
        const key = buffer ?? commands[first + slot];
        node.children ??= new WeakMap();
        const byLength = node.children.get(key) ?? node.children.set(key, new Map()).get(key);
        const length = numbers[start + at];
        node = byLength.get(length) ?? byLength.set(length, {}).get(length);
      }
      if (!node.group) {
        step.groupCount++;
        const resource = (binding) => {
          const { slot, buffer, words, at } = binding;
          if (at === undefined) return { buffer: this.#board.buffer, size: LOG_BYTES };
          if (!words) return { buffer: buffer ?? commands[first + slot], size: numbers[start + at] * 4 };
          const offset = step.dynamic.includes(binding) ? 0 : this.#arena.place(numbers, start + at, words);
          return { buffer: this.#arena.buffer, offset, size: words * 4 };
        };
        const entries = step.bindings.map((each, binding) => ({ binding, resource: resource(each) }));
        node.group = this.#device.createBindGroup({ layout: step.pipeline.layout, entries });
      }
      return node.group;
    }

    /**
     * `commands` is flat: a routine and its buffers, or nothing and a copy's source, target and size. `logs` counts the
     * steps that can report a fault. Gives promises of the faults and, if `timed`, of each step's nanoseconds.
     */
    submit(commands, numbers, logs, { timed, isAwaited }) {
      const [device, board, arena, offsets] = [this.#device, this.#board, this.#arena, this.#offsets];
      const stopwatch = timed ? new Stopwatch(device) : undefined;
      const copies = [];
      let encoder = device.createCommandEncoder();
      let [log, load, start, isDue] = [0, 0, 0, false];
      let stepsLeft = isAwaited ? STEPS_IN_FIRST_PIECE : Infinity;
      let pass, boundPipeline;
      const endPass = () => {
        pass?.end();
        pass = boundPipeline = undefined;
      };
      const send = () => {
        endPass();
        arena.upload();
        device.queue.submit([encoder.finish()]);
      };
      arena.clear();
      if (logs) board.open(encoder, logs);
      for (let next = 0; next < commands.length; ) {
        const routine = commands[next++];
        if (!routine) {
          endPass();
          encoder.copyBufferToBuffer(commands[next++], 0, commands[next++], 0, commands[next++]);
          continue;
        }
        for (const step of routine.steps) {
          if (!step.pipeline) {
            endPass();
            encoder.clearBuffer(commands[next + step.bindings[0].slot]);
            continue;
          }
          if (isDue || step.uniformWords > arena.room) {
            send();
            encoder = device.createCommandEncoder();
            [load, stepsLeft] = [0, isAwaited ? STEPS_PER_PIECE : Infinity];
          }
          if (step.logsFaults && log && log % LOGS_AT_ONCE === 0) {
            endPass();
            copies.push(board.close(encoder));
            board.open(encoder, logs - log);
          }
          pass ??= encoder.beginComputePass(stopwatch?.nextPass());
          if (step.pipeline !== boundPipeline) pass.setPipeline(step.pipeline.now());
          boundPipeline = step.pipeline;
          let count = 0;
          for (const { words, at } of step.dynamic) {
            offsets[count++] = words ? arena.place(numbers, start + at, words) : (log++ % LOGS_AT_ONCE) * ALIGNMENT;
          }
          pass.setBindGroup(0, this.#bindGroup(step, commands, next, numbers, start), offsets, 0, count);
          const at = start + step.at;
          pass.dispatchWorkgroups(numbers[at], numbers[at + 1], numbers[at + 2]);
          if (stopwatch) endPass();
          load++;
          for (const { at } of step.buffers) load += numbers[start + at] / WORDS_PER_LOAD;
          isDue = step.submitAfter || load >= this.#maxLoad || --stepsLeft === 0;
        }
        next += routine.arity;
        start += routine.length;
      }
      endPass();
      if (logs) copies.push(board.close(encoder));
      stopwatch?.resolve(encoder);
      send();
      const faults = copies.map((copy, index) => board.read(copy, index * LOGS_AT_ONCE));
      return { faults, nanoseconds: stopwatch?.nanoseconds() };
    }
  };
})();
