import { getKernel } from "../wgkernels.js";

// Not awaited here: a message that came before the listener was set would be lost.
const loading = getKernel("MaxPool");

addEventListener("message", async ({ data: x }) => {
  try {
    const pool = await loading;
    const { y } = await pool({ x }, { attrs: { kernel_shape: [2, 2], strides: [2, 2] } });
    postMessage({ y }, [y.data.buffer]);
  } catch (error) {
    postMessage({ error: String(error) });
  }
});
