// A Run button that becomes a Stop button while its work goes on, and a line that says how that went.

import { button, element } from "./dom.js";

/** `work(signal)` may give the status to end on. `onError` gets what it throws, unless the visitor stopped it. */
export function job(label, work, onError) {
  const status = element("span.status", { role: "status" });
  const control = button(label, () => (running ? stop() : start()), "primary");
  let running;
  let isStale = false;

  async function start() {
    isStale = Boolean(running);
    if (running) return;
    running = new AbortController();
    control.textContent = "Stop";
    status.textContent = "Running…";
    try {
      status.textContent = (await work(running.signal)) ?? "Done";
    } catch (error) {
      status.textContent = running.signal.aborted ? "Stopped" : "Failed";
      if (!running.signal.aborted) onError(error);
    }
    running = undefined;
    control.textContent = label;
    if (isStale) start();
  }

  function stop() {
    isStale = false;
    running?.abort();
  }

  return { control, status, start, stop };
}
