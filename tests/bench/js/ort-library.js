// ONNX Runtime Web at its best: its fastest build, and none of its own validation.
export const PROVIDER = { name: "webgpu", validationMode: "disabled" };

export async function importOrt() {
  const ort = await import("/peers/ort/ort.jspi.bundle.min.mjs");
  ort.env.wasm.numThreads = 1;
  ort.env.logLevel = "fatal";
  ort.env.webgpu.powerPreference = "high-performance";
  return ort;
}
