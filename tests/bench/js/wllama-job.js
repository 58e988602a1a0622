// wllama's side of jobs/generation.py: llama.cpp on WebGPU, in a worker, where the log counts none of its dispatches.
const LINES_SHOWN = 8;

/** llama.cpp says what went wrong only in its own lines. */
export async function generate(log, task) {
  const lines = [];
  try {
    await generateWith(lines, log, task);
  } catch (error) {
    throw new Error(`${error}: ${lines.slice(-LINES_SHOWN).join(" ")}`);
  }
}

async function generateWith(lines, log, { url, prompts, count, capacity, firstCharacter }) {
  log.start();
  const { Wllama } = await import("/peers/wllama/index.min.js");
  log.mark("import");
  const keep = (...parts) => lines.push(parts.join(" "));
  const logger = { debug: keep, log: keep, warn: keep, error: keep };
  const wllama = new Wllama({ default: new URL("/peers/wllama/wllama.wasm", location.href).href }, { logger });
  const blob = await (await fetch(url)).blob();
  await wllama.loadModel([blob], { n_ctx: capacity, n_parallel: 1, flash_attn: true });
  if (!lines.some((line) => /WebGPU.* model buffer size/.test(line))) throw new Error("The weights are not on the GPU");
  log.mark("open");
  const onData = ({ choices }) => {
    for (const character of choices[0].text) log.token(character.codePointAt(0) - firstCharacter);
  };
  const greedy = { temperature: 0, top_k: 1, ignore_eos: true, cache_prompt: false };
  for (const ids of prompts) {
    const prompt = String.fromCodePoint(...ids.map((id) => firstCharacter + id));
    await wllama.createCompletion({ prompt, max_tokens: count, ...greedy, stream: true, onData });
  }
  await wllama.exit();
}
