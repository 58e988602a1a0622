// wgkernels for JavaScript: kernels and ONNX models over { data, shape, dtype } values. wgkernels.d.ts has the types.

const ARRAY_TYPES = {
  float32: Float32Array,
  float16: globalThis.Float16Array ?? Uint16Array,
  int64: BigInt64Array,
  int32: Int32Array,
  int16: Int16Array,
  int8: Int8Array,
  uint32: Uint32Array,
  uint16: Uint16Array,
  uint8: Uint8Array,
  bool: Uint8Array,
};
const OTHER_ARRAY_TYPES = { float16: Uint16Array, uint8: Uint8ClampedArray };

const LOAD_OPTIONS = {
  version: "version",
  revision: "revision",
  token: "token",
  endpoint: "endpoint",
  expectedOpId: "expected_op_id",
  trustRemoteCode: "trust_remote_code",
};

const GENERATE_OPTIONS = {
  maxNewTokens: "max_new_tokens",
  stop: "stop",
  temperature: "temperature",
  topK: "top_k",
  topP: "top_p",
  repetitionPenalty: "repetition_penalty",
  seed: "seed",
};

/** For each result that is on the GPU: its Pyodide and, until it is disposed of, its proxy. */
const kept = new WeakMap();

let ownPyodide;

export async function getKernel(name, { pyodide, ...options } = {}) {
  const settings = forPython(options, LOAD_OPTIONS);
  pyodide ??= await startPyodide();
  const runner = await open(pyodide, "get_kernel", name, JSON.stringify(settings));
  const { run, dispose } = wrap(pyodide, runner, name, ["attrs", "args", "outputs", "variant", "onDevice"]);
  return Object.assign(run, { dispose });
}

export async function createSession(model, { pyodide, ...options } = {}) {
  requireKnown(options, ["externalData", "progress", "token"]);
  const source = toSource(model);
  const files = Object.entries(options.externalData ?? {}).map(([name, file]) => ({ name, source: toSource(file) }));
  const settings = [options.progress ?? undefined, options.token ?? undefined];
  pyodide ??= await startPyodide();
  const runner = await open(pyodide, "create_session", source, files, ...settings);
  return wrap(pyodide, runner, "The session", ["outputs", "onDevice"]);
}

function startPyodide() {
  ownPyodide ??= import("./pyodide/pyodide.mjs").then(({ loadPyodide }) => loadPyodide({ packages: ["wgkernels"] }));
  return ownPyodide;
}

/** Calls a function of wgkernels/javascript.py that gives a Runner. */
async function open(pyodide, name, ...args) {
  const module = pyodide.pyimport("wgkernels.javascript");
  try {
    return await orThrow((fail) => module[name](...args, fail));
  } finally {
    module.destroy();
  }
}

/** Hides a Runner's proxy behind plain functions. */
function wrap(pyodide, runner, label, knownOptions) {
  const running = new Set();
  let isDisposed = false;

  function requireOpen() {
    if (isDisposed) throw namedError("CallError", `${label} has been disposed of.`);
  }

  async function run(inputs, options = {}) {
    requireOpen();
    requireKnown(options, knownOptions);
    const { onDevice = false, ...others } = options;
    if (typeof onDevice !== "boolean") throw namedError("CallError", "onDevice must be true or false.");
    const settings = JSON.stringify({ ...others, on_device: onDevice }, requireFinite);
    const values = allChecked(inputs, pyodide);
    const outputs = [];
    const deliver = (name, content, shape, dtype) => {
      const type = { shape: JSON.parse(shape), dtype };
      outputs.push([name, onDevice ? keep(pyodide, content.copy(), type) : copyOut(content, type)]);
    };
    const call = orThrow((fail) => runner.run(values, settings, deliver, fail));
    running.add(call);
    await call.finally(() => running.delete(call));
    return Object.fromEntries(outputs);
  }

  async function* generate(promptIds, { feeds = {}, ...options } = {}) {
    requireOpen();
    const settings = { prompt_ids: promptIds, ...forPython(options, GENERATE_OPTIONS) };
    settings.max_new_tokens ??= null;
    const values = allChecked(feeds, pyodide);
    const tokens = await orThrow((fail) => runner.generate(values, JSON.stringify(settings, withIds), fail));
    try {
      while (true) {
        const token = await orThrow((fail) => tokens.next(fail));
        if (token === undefined) return;
        yield token;
      }
    } finally {
      tokens.destroy();
    }
  }

  async function dispose() {
    if (isDisposed) return;
    isDisposed = true;
    await Promise.allSettled(running);
    runner.close();
    runner.destroy();
  }

  return { ...JSON.parse(runner.properties), run, generate, dispose };
}

function keep(pyodide, proxy, { shape, dtype }) {
  const state = { pyodide, proxy };
  const tensor = Object.freeze({
    shape: Object.freeze(shape),
    dtype,
    async read() {
      let output;
      const deliver = (bytes) => {
        output = copyOut(bytes, { shape: [...shape], dtype });
      };
      await orThrow((fail) => proxyOf("The tensor", tensor, pyodide).read(deliver, fail));
      return output;
    },
    dispose() {
      state.proxy?.destroy();
      state.proxy = undefined;
    },
  });
  kept.set(tensor, state);
  return tensor;
}

function proxyOf(name, tensor, pyodide) {
  const state = kept.get(tensor);
  if (!state.proxy) throw namedError("CallError", `${name} has been disposed of.`);
  if (state.pyodide !== pyodide) throw namedError("CallError", `${name} is of another Pyodide. Pass its read().`);
  return state.proxy;
}

/** A whole URL, or bytes. */
function toSource(file) {
  if (typeof file === "string" || file instanceof URL) return new URL(file, location.href).href;
  if (file instanceof Blob || file instanceof ArrayBuffer || file instanceof Uint8Array) return file;
  const got = file?.constructor?.name ?? file;
  throw namedError("CallError", `A model or its data is a URL, a Blob, an ArrayBuffer or a Uint8Array, not ${got}.`);
}

function allChecked(inputs, pyodide) {
  return Object.entries(inputs)
    .filter(([, value]) => value != null)
    .map(([name, value]) => (kept.has(value) ? { name, data: proxyOf(name, value, pyodide) } : checked(name, value)));
}

function checked(name, { data, shape, dtype }) {
  const holds = (type) => [ARRAY_TYPES[type], OTHER_ARRAY_TYPES[type]].some((kind) => kind && data instanceof kind);
  // A Uint16Array may hold integers or the bits of float16 values, so the caller must say which.
  dtype ??= data instanceof Uint16Array ? undefined : Object.keys(ARRAY_TYPES).find(holds);
  if (!holds(dtype)) {
    const cure = Object.hasOwn(ARRAY_TYPES, dtype) ? ARRAY_TYPES[dtype].name : "typed array, such as a Float32Array";
    const got = data?.constructor.name ?? "missing";
    throw namedError("CallError", `${name}.data is ${got}, but ${dtype ?? "a kernel"} takes a ${cure}.`);
  }
  if (!Array.isArray(shape) || !shape.every((size) => Number.isInteger(size) && size >= 0)) {
    throw namedError("CallError", `${name}.shape must be an array of whole numbers, none negative.`);
  }
  const count = shape.reduce((product, size) => product * size, 1);
  if (count !== data.length) {
    throw namedError("CallError", `${name} has ${data.length} elements, but the shape [${shape}] takes ${count}.`);
  }
  return { name, data: new Uint8Array(data.buffer, data.byteOffset, data.byteLength), shape, dtype };
}

function copyOut(bytes, { shape, dtype }) {
  const view = bytes.getBuffer("u8");
  try {
    return { data: new ARRAY_TYPES[dtype](view.data.slice().buffer), shape, dtype };
  } finally {
    view.release();
  }
}

/** `names` has Python's name for each option. */
function forPython(options, names) {
  requireKnown(options, Object.keys(names));
  return Object.fromEntries(Object.entries(options).map(([key, value]) => [names[key], value]));
}

/** JSON has neither typed arrays nor BigInts, and a tokenizer may give either. */
function withIds(key, value) {
  if (ArrayBuffer.isView(value)) return Array.from(value);
  return typeof value === "bigint" ? Number(value) : requireFinite(key, value);
}

function requireKnown(options, known) {
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown) throw namedError("CallError", `There is no option ${unknown}. The options are ${known.join(", ")}.`);
}

/** JSON would turn such a number into null, which asks for the default. */
function requireFinite(key, value) {
  if (typeof value !== "number" || Number.isFinite(value)) return value;
  throw namedError("CallError", `${key} must be a finite number, not ${value}.`);
}

async function orThrow(work) {
  let failure;
  const result = await work((name, message) => {
    failure = namedError(name, message);
  });
  if (failure) throw failure;
  return result;
}

function namedError(name, message) {
  return Object.assign(new Error(message), { name });
}
