// Makes a checkout ready to run and test. Each step is skipped when its work is already done.

import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isWindows, root, run, runOrExit, venv, venvProgram } from "./tools.js";

/** Calls `install` unless `folder` was last filled from the file `source` as it now is, and where it now is. */
function installOnce(source, folder, install) {
  const path = join(root, source);
  const digest = createHash("sha256").update(path).update(readFileSync(path)).digest("hex");
  const stamp = join(folder, ".installed");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === digest) return;
  console.error(`Installing what ${source} lists`);
  install();
  writeFileSync(stamp, digest);
}

function findPython() {
  const isRecent = ["-c", "import sys; sys.exit(sys.version_info < (3, 11))"];
  const names = ["python3", "python", "py", "python3.14", "python3.13", "python3.12", "python3.11"];
  const found = names.find((name) => run([name, ...isRecent], { stdio: "ignore" }) === 0);
  if (found) return found;
  console.error("Found no Python 3.11 or later on PATH.");
  process.exit(1);
}

installOnce("package-lock.json", join(root, "node_modules"), () => {
  runOrExit(["npm", "install", "--include=dev", "--ignore-scripts", "--no-save"], { shell: isWindows });
});

const python = venvProgram("python");
installOnce("pyproject.toml", venv, () => {
  if (!existsSync(venvProgram("pip"))) runOrExit([findPython(), "-m", "venv", venv]);
  runOrExit([python, "-m", "pip", "install", "--quiet", "--editable", ".[dev]"]);
});

runOrExit([python, "-m", "scripts.setup_browser"]);
