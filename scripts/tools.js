// What the npm scripts share: where things are, and how to run a program.

import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const isWindows = process.platform === "win32";
export const root = fileURLToPath(new URL("..", import.meta.url));
export const venv = join(root, ".venv");

export function venvProgram(name) {
  return isWindows ? join(venv, "Scripts", `${name}.exe`) : join(venv, "bin", name);
}

/** Runs a program in the project's root and gives its exit status. */
export function run([program, ...args], options = {}) {
  const { status, error } = spawnSync(program, args, { cwd: root, stdio: "inherit", ...options });
  if (error && options.stdio !== "ignore") console.error(`Cannot run ${program}: ${error.message}`);
  return status ?? 1;
}

export function runOrExit(command, options) {
  const status = run(command, options);
  if (status !== 0) process.exit(status);
}
