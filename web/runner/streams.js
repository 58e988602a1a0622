// Joins Pyodide's standard streams, and the worker's console, to the command line's.

function write(url, bytes) {
  postMessage({ output: { url, bytes: bytes.slice() } }); // A view would drag all of Python's heap along.
  return bytes.length;
}

// Python expects a read to block, which only a synchronous request can do.
function readBlocking(url) {
  const request = new XMLHttpRequest();
  request.open("GET", url, false);
  request.responseType = "arraybuffer";
  request.send();
  return request.response.byteLength > 0 ? new Uint8Array(request.response) : null;
}

export function connectStreams(pyodide, channel, terminals) {
  pyodide.setStdin({ stdin: () => readBlocking(`${channel}/stdin`), autoEOF: false });
  pyodide.setStdout({ write: (bytes) => write(`${channel}/stdout`, bytes), isatty: terminals.stdout });
  pyodide.setStderr({ write: (bytes) => write(`${channel}/stderr`, bytes), isatty: terminals.stderr });
}

export function connectConsole(channel) {
  const streams = { log: "stdout", info: "stdout", warn: "stderr", error: "stderr" };
  const encoder = new TextEncoder();
  for (const [method, stream] of Object.entries(streams)) {
    console[method] = (...values) => {
      write(`${channel}/${stream}`, encoder.encode(`${values.map(String).join(" ")}\n`));
    };
  }
}
