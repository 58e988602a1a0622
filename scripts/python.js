// Runs the virtual environment's Python, whose path depends on the platform.

import { run, venvProgram } from "./tools.js";

process.on("SIGINT", () => {}); // Python gets Ctrl-C too, and needs a moment to close the browser.
process.exit(run([venvProgram("python"), ...process.argv.slice(2)]));
