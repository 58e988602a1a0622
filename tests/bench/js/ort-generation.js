// ONNX Runtime Web's side of jobs/generation.py. Its cache stays on the GPU, and one row of logits comes back.
import { importOrt, PROVIDER } from "./ort-library.js";

const { STORAGE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;

const bigInts = (numbers) => BigInt64Array.from(numbers, BigInt);
const presentOf = (past) => past.replace("past_key_values", "present");
const pastsOf = (session) => session.inputNames.filter((name) => name.startsWith("past"));

function open(ort, url, externalData, enableGraphCapture) {
  const options = { executionProviders: [PROVIDER], externalData, logSeverityLevel: 4, enableGraphCapture };
  return ort.InferenceSession.create(url, { ...options, preferredOutputLocation: "gpu-buffer" });
}

/** Gives a function that finds the likeliest token in the last row of float16 logits. */
function chooser(device, words) {
  const staging = device.createBuffer({ size: 2 * words, usage: MAP_READ | COPY_DST });
  return async (logits) => {
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToBuffer(logits.gpuBuffer, 2 * (logits.size - words), staging, 0, staging.size);
    device.queue.submit([encoder.finish()]);
    await staging.mapAsync(GPUMapMode.READ);
    // As integers that are in the floats' order, which is several times faster than converting each.
    const bits = new Int16Array(staging.getMappedRange());
    let [best, largest] = [0, -Infinity];
    for (let word = 0; word < words; word++) {
      const key = bits[word] ^ ((bits[word] >> 15) & 0x7fff);
      if (key > largest) [best, largest] = [word, key];
    }
    staging.unmap();
    return best;
  };
}

/** `step(ids, total)` runs the model on more ids, which make `total` in all, and gives the next. */
async function eachToken(log, { prompts, count }, step) {
  log.mark("open");
  for (const prompt of prompts) {
    for (let ids = prompt, made = 0; made < count; made++) {
      ids = [await step(ids, prompt.length + made)];
      log.token(ids[0]);
    }
  }
}

/** Each run's presents become the next one's pasts, as in Transformers.js. */
export async function generate(log, task) {
  log.start();
  const ort = await importOrt();
  log.mark("import");
  const session = await open(ort, task.url, task.externalData, false);
  const choose = chooser(await ort.env.webgpu.device, session.outputMetadata[0].shape.at(-1));
  let previous = {};
  await eachToken(log, task, async (ids, total) => {
    const feeds = {
      input_ids: new ort.Tensor("int64", bigInts(ids), [1, ids.length]),
      attention_mask: new ort.Tensor("int64", new BigInt64Array(total).fill(1n), [1, total]),
    };
    for (const name of pastsOf(session)) {
      const isFirst = ids.length === total;
      feeds[name] = isFirst
        ? new ort.Tensor("float16", new Float16Array(), task.cacheShape)
        : previous[presentOf(name)];
    }
    const outputs = await session.run(feeds);
    for (const tensor of Object.values(previous)) tensor.dispose();
    previous = outputs;
    return choose(outputs.logits);
  });
}

/**
 * As onnxruntime-genai does it: a cache of fixed size that is updated in place, and a captured graph for one token.
 * A session that captures keeps its first shapes, so a second one reads the prompt into the same buffers.
 */
export async function generateCaptured(log, task) {
  log.start();
  const ort = await importOrt();
  log.mark("import");
  const forPrompts = await open(ort, task.url, task.externalData, false);
  const captured = await open(ort, task.url, task.externalData, true);
  const device = await ort.env.webgpu.device;
  function onGpu(dataType, dims) {
    const bytes = dims.reduce((a, b) => a * b, dataType === "int64" ? 8 : 2);
    const buffer = device.createBuffer({ size: 16 * Math.ceil(bytes / 16), usage: STORAGE | COPY_SRC | COPY_DST });
    return ort.Tensor.fromGpuBuffer(buffer, { dataType, dims });
  }
  const words = captured.outputMetadata[0].shape.at(-1);
  const choose = chooser(device, words);
  const feeds = { attention_mask: onGpu("int64", [1, task.capacity]) };
  const [oneId, promptIds] = [1, task.prompts[0].length].map((length) => onGpu("int64", [1, length]));
  for (const name of pastsOf(captured)) feeds[name] = onGpu("float16", task.cacheShape.with(2, task.capacity));
  // A replay finds only those outputs that ORT itself has allocated, so one run makes them.
  device.queue.writeBuffer(feeds.attention_mask.gpuBuffer, 0, bigInts([1]));
  const outputs = await forPrompts.run({ ...feeds, input_ids: oneId });
  for (const name of pastsOf(captured)) feeds[name] = outputs[presentOf(name)];
  await eachToken(log, task, async (ids, total) => {
    const [session, input] = ids.length > 1 ? [forPrompts, promptIds] : [captured, oneId];
    device.queue.writeBuffer(input.gpuBuffer, 0, bigInts(ids));
    device.queue.writeBuffer(feeds.attention_mask.gpuBuffer, 0, new BigInt64Array(task.capacity).fill(1n, 0, total));
    await session.run({ ...feeds, input_ids: input }, outputs);
    return choose(outputs.logits);
  });
}
