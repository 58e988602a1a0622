// Pyodide only logs a file that fails to load. Without its engine it then waits for ever, and without a wheel it goes on.

/** Gives what `load()` does, unless a download or the engine fails meanwhile: that rejects, with its cause. */
export async function strictly(load) {
  const [{ fetch }, { instantiateStreaming }] = [globalThis, WebAssembly];
  const { promise: failure, reject } = Promise.withResolvers();
  const report = (subject) => (error) => {
    reject(new Error(`${subject} did not load. ${error.message}`));
    return new Promise(() => {});
  };

  async function checked(url, options) {
    const response = await fetch(url, options).catch(() => fail("The connection failed, or the file came damaged."));
    if (!response.ok) fail(`The server answered ${response.status}.`);
    const body = response.clone().blob();
    body.catch(() => fail("The download was cut off.")).catch(report(url));
    return response;
  }

  globalThis.fetch = (url, options) => checked(url, options).catch(report(url));
  WebAssembly.instantiateStreaming = (...args) => instantiateStreaming(...args).catch(report("pyodide.asm.wasm"));
  try {
    return await Promise.race([failure, load()]);
  } finally {
    globalThis.fetch = fetch;
    WebAssembly.instantiateStreaming = instantiateStreaming;
  }
}

function fail(cause) {
  throw new Error(cause);
}
