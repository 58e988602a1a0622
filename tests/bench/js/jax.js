// jax-js as a contender: each case is one jitted function of arrays that are already on the GPU.
import { pickRuns } from "./readback.js";

let jax, np;

export async function load(folder) {
  jax = await import(`${folder}/index.js`);
  np = jax.numpy;
  if (!(await jax.init("webgpu")).includes("webgpu")) throw Error("jax-js found no WebGPU device");
  jax.defaultDevice("webgpu");
}

// By the name of the case's class. jax-js has no 8-bit integers, and holds a complex array as two real ones.
const FUNCTIONS = {
  Gemm:
    ({ trans, relu }) =>
    (a, b, bias) => {
      const product = np.matmul(trans.includes("A") ? a.transpose() : a, trans.includes("B") ? b.transpose() : b);
      const sum = bias ? product.add(bias) : product;
      return relu ? jax.nn.relu(sum) : sum;
    },
  SkipNorm:
    ({ attrs }) =>
    (input, skip, gamma, bias) => {
      const { dtype } = input;
      const sum = (bias ? input.add(skip).add(bias) : input.add(skip)).astype(np.float32);
      const meanSquare = np.square(sum.ref).mean(-1, { keepdims: true });
      return sum
        .div(np.sqrt(meanSquare.add(attrs.epsilon)))
        .mul(gamma)
        .astype(dtype);
    },
  MaxPool:
    ({ attrs, pad }) =>
    (x) => {
      const pool = (padded) => jax.lax.reduceWindow(padded, np.max, attrs.kernel_shape, attrs.strides);
      if (!pad) return pool(x);
      // Its padding is always zeros, so the padding is found again from a padded array of ones.
      const widths = x.shape.map((_, axis) => (axis < 2 ? [0, 0] : [pad, pad]));
      const inside = np.pad(np.ones(x.shape, { dtype: x.dtype }), widths).greater(0);
      return pool(np.where(inside, np.pad(x, widths), -Infinity));
    },
  Dft:
    ({ axis, inverse }) =>
    (real, imag) =>
      imag ? (inverse ? np.fft.ifft : np.fft.fft)({ real, imag }, axis) : np.fft.rfft(real, axis),
  Rfftn: () => (real) => np.fft.rfftn(real),
};

function upload({ bytes, shape, dtype }) {
  const Values = dtype === "float16" ? Float16Array : Float32Array;
  return np.array(new Values(bytes.buffer, bytes.byteOffset, bytes.length / Values.BYTES_PER_ELEMENT), { shape });
}

/** Gives null if jax-js cannot express the case. */
export async function open(description, inputs) {
  if (!(description.kind in FUNCTIONS)) return null;
  const compiled = jax.jit(FUNCTIONS[description.kind](description));
  const [first, ...others] = inputs.map(upload);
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
