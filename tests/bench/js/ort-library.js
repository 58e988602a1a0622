// ONNX Runtime Web at its best: its fastest build, and none of its own validation.
export const PROVIDER = { name: "webgpu", validationMode: "disabled" };

/** Each `copy` opens a device of its own. */
export async function importOrt(copy = "") {
  const ort = await import(`/peers/ort/ort.jspi.bundle.min.mjs${copy && `?${copy}`}`);
  ort.env.wasm.numThreads = 1;
  ort.env.logLevel = "fatal";
  ort.env.webgpu.powerPreference = "high-performance";
  return ort;
}
