// ONNX Runtime Web on a whole model, from typed arrays to a typed array.
import { load } from "./ort.js";

/** Fixed sizes let ORT fold the shape arithmetic, without which it cannot capture. */
function fixedDimensions([batch, length]) {
  return { batch, batch_size: batch, sequence_length: length };
}

function plainRunner(ort, session, inputs) {
  const feeds = Object.fromEntries(
    inputs.map(({ name, dtype, data, shape }) => [name, new ort.Tensor(dtype, data, shape)]),
  );
  return async () => (await session.run(feeds))[session.outputNames[0]].data;
}

/** A captured graph reads and writes the same GPU buffers on every run. */
async function capturedRunner(ort, session, inputs, outputShape) {
  const device = await ort.env.webgpu.device;
  const { STORAGE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
  function onGpu(dataType, dims, bytes) {
    const buffer = device.createBuffer({ size: 16 * Math.ceil(bytes / 16), usage: STORAGE | COPY_SRC | COPY_DST });
    return ort.Tensor.fromGpuBuffer(buffer, { dataType, dims });
  }
  const feeds = Object.fromEntries(
    inputs.map(({ name, dtype, shape, data }) => [name, onGpu(dtype, shape, data.byteLength)]),
  );
  const staging = device.createBuffer({ size: outputShape.reduce((a, b) => a * b, 4), usage: MAP_READ | COPY_DST });
  const output = onGpu("float32", outputShape, staging.size);
  return async () => {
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

export async function openOrtModel(url, inputs, outputShape, capture) {
  const ort = await load("/peers/ort");
  const session = await ort.InferenceSession.create(url, {
    executionProviders: ["webgpu"],
    freeDimensionOverrides: fixedDimensions(inputs[0].shape),
    logSeverityLevel: 4,
    ...(capture && { enableGraphCapture: true, preferredOutputLocation: "gpu-buffer" }),
  });
  const run = await (capture ? capturedRunner : plainRunner)(ort, session, inputs, outputShape);
  return {
    run,
    async chain(count) {
      for (let i = 0; i < count; i++) await run();
    },
    close: () => session.release(),
  };
}
