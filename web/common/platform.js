// What the demo's worker and the command line's both need of the browser and of Pyodide.

/** The adapter that wgkernels would open, or nothing. */
export async function requestAdapter() {
  const request = () => navigator.gpu?.requestAdapter({ powerPreference: "high-performance" });
  return (await request()) ?? (await request()); // The first request can come before the GPU process is up.
}

/** Pyodide has no public way to say that it died, and leaves its promises pending when it does. */
export function onFatalError(pyodide, handler) {
  pyodide._api.on_fatal = handler;
}
