// Usage: node pyodide_in_node.mjs PYODIDE FOLDER CODE
// Runs Python code in the Pyodide that the first folder holds, with the second as its working directory.

import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [home, folder, code] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(join(home, "pyodide.mjs")));
const pyodide = await loadPyodide();
pyodide.mountNodeFS("/job", folder);
pyodide.FS.chdir("/job");
await pyodide.runPythonAsync(code).catch((error) => {
  console.error(error.message);
  process.exit(1);
});
