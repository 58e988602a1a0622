// ONNX Runtime Web on a whole model, from typed arrays to a typed array.
import { importOrt, PROVIDER } from "./ort-library.js";

const TYPED_ARRAYS = { float32: Float32Array, float16: Float16Array, int64: BigInt64Array };

/** `carried` maps outputs to the inputs that they become in the next run. They stay in GPU buffers. */
function plainRunner(ort, session, carried) {
  let kept = {};
  return async (inputs) => {
    const feeds = Object.fromEntries(
      inputs.map(({ name, dtype, data, shape }) => [name, new ort.Tensor(dtype, data, shape)]),
    );
    const outputs = await session.run({ ...feeds, ...kept });
    for (const tensor of Object.values(kept)) tensor.dispose();
    kept = Object.fromEntries(Object.entries(carried).map(([output, input]) => [input, outputs[output]]));
    return outputs[session.outputNames[0]].data;
  };
}

/** A captured graph reads and writes the same GPU buffers on every run. */
async function capturedRunner(ort, session, examples, outputShape) {
  const device = await ort.env.webgpu.device;
  const { STORAGE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
  function onGpu(dataType, dims, bytes) {
    const buffer = device.createBuffer({ size: 16 * Math.ceil(bytes / 16), usage: STORAGE | COPY_SRC | COPY_DST });
    return ort.Tensor.fromGpuBuffer(buffer, { dataType, dims });
  }
  const feeds = Object.fromEntries(
    examples.map(({ name, dtype, shape, data }) => [name, onGpu(dtype, shape, data.byteLength)]),
  );
  const staging = device.createBuffer({ size: outputShape.reduce((a, b) => a * b, 4), usage: MAP_READ | COPY_DST });
  const output = onGpu("float32", outputShape, staging.size);
  return async (inputs) => {
    for (const { name, data } of inputs) device.queue.writeBuffer(feeds[name].gpuBuffer, 0, data);
    await session.run(feeds, { [session.outputNames[0]]: output });
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToBuffer(output.gpuBuffer, 0, staging, 0, staging.size);
    device.queue.submit([encoder.finish()]);
    await staging.mapAsync(GPUMapMode.READ);
    const result = new Float32Array(staging.getMappedRange().slice(0));
    staging.unmap();
    return result;
  };
}

/** ORT's side of `RunLoop` in jobs/tasks.py. With `capturedShape`, that of the output, it uses graph capture. */
export async function runLoop(log, { url, externalData, feeds, repeats, carried, dimensions, capturedShape }) {
  for (const input of feeds.flat()) input.data = new TYPED_ARRAYS[input.dtype](input.bytes.buffer);
  log.start();
  const ort = await importOrt();
  log.mark("import");
  const session = await ort.InferenceSession.create(url, {
    executionProviders: [PROVIDER],
    externalData,
    freeDimensionOverrides: dimensions,
    logSeverityLevel: 4,
    enableGraphCapture: Boolean(capturedShape),
    preferredOutputLocation: capturedShape
      ? "gpu-buffer"
      : Object.fromEntries(Object.keys(carried).map((name) => [name, "gpu-buffer"])),
  });
  const run = capturedShape
    ? await capturedRunner(ort, session, feeds[0], capturedShape)
    : plainRunner(ort, session, carried);
  log.mark("open");
  for (let round = 0; round < repeats; round++) {
    for (const inputs of feeds) log.result(await run(inputs));
  }
}
