// The page's end of the worker that runs Python.

const SECONDS_TO_STOP = 2;

/**
 * Calls wait in line, so that no timing shares the GPU with another call. Sends "stage" events as it loads, and a
 * "line" event whenever a call joins or leaves.
 */
export class Python extends EventTarget {
  #worker;
  #line = [];

  /** Calls a "module.function" of python/. `data` arrives there as bytes, and an abort stops the call. */
  call(name, args = {}, { data, onEvent, signal, owner } = {}) {
    return new Promise((resolve, reject) => {
      const call = { message: { name, args, data }, onEvent, resolve, reject, owner, canStop: Boolean(signal) };
      signal?.throwIfAborted();
      signal?.addEventListener("abort", () => this.#abandon(call, signal.reason));
      this.#line.push(call);
      if (this.#line.length === 1) this.#sendNext();
      this.#announceLine();
    });
  }

  /** What a view of this name uses of Python. */
  clientFor(owner) {
    return {
      call: (name, args, options) => this.call(name, args, { ...options, owner }),
      /** Tells the listener the name of the view whose work this one waits for, and undefined once it does not. */
      onBlocked: (listener) => {
        let known;
        this.addEventListener("line", () => {
          const blocker = this.#blockerOf(owner)?.owner;
          if (blocker !== known) listener(blocker);
          known = blocker;
        });
      },
      stopBlocker: () => this.#abandon(this.#blockerOf(owner), AbortSignal.abort().reason),
    };
  }

  #blockerOf(owner) {
    const [running, ...waiting] = this.#line;
    const isBlocked = waiting.some((call) => call.owner === owner) && running.owner !== owner && running.canStop;
    return isBlocked ? running : undefined;
  }

  #announceLine() {
    this.dispatchEvent(new Event("line"));
  }

  #sendNext() {
    if (this.#line.length === 0) return;
    this.#worker ??= this.#startWorker();
    this.#worker.postMessage(this.#line[0].message);
  }

  #startWorker() {
    const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
    worker.onmessage = ({ data }) => this.#receive(data);
    worker.onerror = (event) => this.#receive({ crash: event.message ?? "The page's worker did not load." });
    return worker;
  }

  #receive({ stage, event, reply, crash }) {
    const [call] = this.#line;
    if (stage) this.dispatchEvent(new CustomEvent("stage", { detail: stage }));
    if (event && !call?.deadline) call?.onEvent?.(event);
    if (crash) {
      call?.reject(new Error(crash));
      this.#dropWorker();
    }
    if (reply) {
      if ("error" in reply) call.reject(new Error(reply.error));
      else call.resolve(reply.value);
      this.#moveOn();
    }
  }

  #moveOn() {
    clearTimeout(this.#line.shift()?.deadline);
    this.#announceLine();
    this.#sendNext();
  }

  /** A call that awaits is cancelled there, and Python keeps what it has, such as a model. Any other costs the worker. */
  #abandon(call, reason) {
    const place = this.#line.indexOf(call);
    if (place < 0 || call.deadline) return;
    call.reject(reason);
    if (place > 0) {
      this.#line.splice(place, 1);
    } else {
      this.#worker.postMessage({ stop: true });
      // Interrupting Python takes shared memory, which takes special headers. A new worker takes none.
      call.deadline = setTimeout(() => this.#dropWorker(), 1000 * SECONDS_TO_STOP);
      call.canStop = false;
    }
    this.#announceLine();
  }

  #dropWorker() {
    this.#worker?.terminate();
    this.#worker = undefined;
    this.#moveOn();
  }
}
