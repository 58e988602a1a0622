// jax-js as a contender: each case is one jitted function of arrays that are already on the GPU.
import { functionsOf } from "./jax-functions.js";
import { pickRuns } from "./readback.js";

let jax, np, functions;

export async function load(folder) {
  jax = await import(`${folder}/index.js`);
  np = jax.numpy;
  functions = functionsOf(jax);
  if (!(await jax.init("webgpu")).includes("webgpu")) throw Error("jax-js found no WebGPU device");
  jax.defaultDevice("webgpu");
}

const VALUES = {
  float32: Float32Array,
  float16: Float16Array,
  uint8: Uint8Array,
  int8: Int8Array,
  int32: Int32Array,
  int64: BigInt64Array,
};

/** Integers are held in 32 bits each, except that the bytes of packed weights make up words. */
function upload({ bytes, shape, dtype }, hasPackedBytes) {
  const view = (Values) => new Values(bytes.buffer, bytes.byteOffset, bytes.length / Values.BYTES_PER_ELEMENT);
  if (dtype === "uint8" && hasPackedBytes)
    return np.array(view(Uint32Array), { shape: shape.with(-1, shape.at(-1) / 4) });
  const values = view(VALUES[dtype]);
  if (dtype.startsWith("float")) return np.array(values, { shape });
  return np.array(new Int32Array(dtype === "int64" ? Array.from(values, Number) : values), { shape });
}

/** Gives null if the case has not been written for jax-js. */
export async function open({ kind, attrs }, inputs) {
  if (!(kind in functions)) return null;
  const compiled = jax.jit(functions[kind](attrs));
  const [first, ...others] = inputs.map((input) => upload(input, kind === "MatMulNBits"));
  const call = (input = first.ref) => compiled(input, ...others.map((array) => array.ref));
  const finish = async (output) => jax.tree.dispose(await jax.blockUntilReady(output));
  return {
    async sample(runs) {
      const output = call();
      const values = await (output instanceof jax.Array ? output : np.stack([output.real, output.imag], -1)).data();
      return pickRuns(new Uint8Array(values.buffer, values.byteOffset, values.byteLength), runs);
    },
    work: () => finish(call()),
    async chain(count) {
      let output = call();
      for (let i = 1; i < count; i++) output = call(output);
      await finish(output);
    },
    async close() {
      compiled.dispose();
      jax.tree.dispose([first, ...others]);
    },
  };
}
