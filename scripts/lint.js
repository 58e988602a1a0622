// Runs every static check, and fails if any did.

import { run, venvProgram } from "./tools.js";

const checks = {
  "ruff check": [venvProgram("ruff"), "check"],
  "ruff format": [venvProgram("ruff"), "format", "--check"],
  mypy: [venvProgram("mypy")],
  "import-linter": [venvProgram("lint-imports")],
  biome: [process.execPath, "node_modules/@biomejs/biome/bin/biome", "check", "--error-on-warnings"],
};

const failed = [];
for (const [name, command] of Object.entries(checks)) {
  console.log(`--- ${name}`);
  if (run(command) !== 0) failed.push(name);
}
if (failed.length > 0) {
  console.error(`Failed: ${failed.join(", ")}`);
  process.exit(1);
}
