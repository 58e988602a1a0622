// A Run button that becomes a Stop button while its work goes on, and a line that says how that went.

import { button, element } from "./dom.js";

/** `work(signal)` calls `python`, and may give the status to end on. `onError` gets what it throws, but for a stop. */
export function job(label, python, work, onError) {
  const status = element("span.status", { role: "status" });
  const control = button(label, press, "primary");
  let running;
  let ending;
  let isStale = false;

  python.onBlocked((blocker) => {
    if (running) status.textContent = blocker ? `Waiting for ${blocker}…` : "Running…";
  });

  function press({ detail: clicks }) {
    if (clicks > 1) return; // The second half of a double click would undo the first.
    if (!running) return start();
    python.stopBlocker(); // Or the next Run would only wait again.
    stop();
  }

  function start() {
    isStale = Boolean(running);
    if (!running) ending = run();
  }

  async function run() {
    running = new AbortController();
    control.textContent = "Stop";
    status.textContent = "Running…";
    try {
      status.textContent = (await work(running.signal)) ?? "Done";
    } catch (error) {
      const wasStopped = error.name === "AbortError";
      status.textContent = wasStopped ? "Stopped" : "Failed";
      if (!wasStopped) onError(error);
    }
    running = undefined;
    control.textContent = label;
    if (isStale) start();
  }

  async function stop() {
    isStale = false;
    running?.abort();
    await ending;
  }

  async function restart() {
    await stop();
    start();
  }

  return { control, status, start, stop, restart, isRunning: () => Boolean(running) };
}
