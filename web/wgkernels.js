// wgkernels for JavaScript: kernels over { data, shape, dtype } values. wgkernels.d.ts has the types.

const ARRAY_TYPES = {
  float32: Float32Array,
  float16: globalThis.Float16Array ?? Uint16Array,
  int64: BigInt64Array,
  int32: Int32Array,
  int16: Int16Array,
  int8: Int8Array,
  uint32: Uint32Array,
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

// Settings go in as JSON, and results come out through callbacks, whose arguments Pyodide frees on return. So do
// errors, since one that is thrown keeps its frames, and their tensors, alive.
const PYTHON = `
import functools, json
import numpy as np
import wgkernels as wk

async def load(name, options, fail):
    try:
        return functools.partial(call, await wk.get_kernel(name, **json.loads(options)))
    except wk.KernelError as error:
        fail(type(error).__name__, str(error))

async def call(kernel, values, options, deliver, fail):
    options = json.loads(options)
    try:
        inputs = {v.name: np.frombuffer(v.data.to_bytes(), v.dtype).reshape(list(v.shape)) for v in values}
        if isinstance(outputs := options.get("outputs"), dict):
            options["outputs"] = {name: describe(**spec or {}) for name, spec in outputs.items()}
        reads = {name: tensor.numpy() for name, tensor in kernel.run(inputs, **options).items()}
        for name, read in reads.items():
            array = await read
            deliver(name, array.reshape(-1).view(np.uint8), json.dumps(array.shape), array.dtype.name)
    except wk.KernelError as error:
        fail(type(error).__name__, str(error))

def describe(shape=None, dtype=None):
    return shape if shape is None or dtype is None else wk.Spec(shape, dtype)

load
`;

const loaders = new WeakMap();
let ownPyodide;

export async function getKernel(name, { pyodide, ...options } = {}) {
  requireKnown(options, Object.keys(LOAD_OPTIONS));
  const settings = Object.fromEntries(Object.entries(options).map(([key, value]) => [LOAD_OPTIONS[key], value]));
  const load = loaderOf(pyodide ?? (await startPyodide()));
  let call = await orThrow((fail) => load(name, JSON.stringify(settings), fail));

  async function kernel(inputs, callOptions = {}) {
    if (!call) throw namedError("CallError", `${name} has been disposed of.`);
    requireKnown(callOptions, ["attrs", "args", "outputs", "variant"]);
    const values = Object.entries(inputs).flatMap(([port, value]) => (value == null ? [] : checked(port, value)));
    const outputs = {};
    const deliver = (port, bytes, shape, dtype) => {
      outputs[port] = { data: new ARRAY_TYPES[dtype](copyOut(bytes)), shape: JSON.parse(shape), dtype };
    };
    await orThrow((fail) => call(values, JSON.stringify(callOptions, requireFinite), deliver, fail));
    return outputs;
  }

  kernel.dispose = () => {
    call?.destroy();
    call = undefined;
  };
  return kernel;
}

function startPyodide() {
  ownPyodide ??= import("./pyodide/pyodide.mjs").then(({ loadPyodide }) => loadPyodide({ packages: ["wgkernels"] }));
  return ownPyodide;
}

function loaderOf(pyodide) {
  if (!loaders.has(pyodide)) {
    const globals = pyodide.toPy({});
    try {
      loaders.set(pyodide, pyodide.runPython(PYTHON, { globals }));
    } finally {
      globals.destroy();
    }
  }
  return loaders.get(pyodide);
}

function checked(name, { data, shape, dtype }) {
  const holds = (type) => [ARRAY_TYPES[type], OTHER_ARRAY_TYPES[type]].some((kind) => kind && data instanceof kind);
  // A Uint16Array holds the bits of float16 values only if the caller says so.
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

function copyOut(bytes) {
  const view = bytes.getBuffer("u8");
  try {
    return view.data.slice().buffer;
  } finally {
    view.release();
  }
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
