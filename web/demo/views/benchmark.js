// Runs the packages' own tests and benchmarks on the visitor's GPU.

import { element, errorBox, operatorSelect, whileWaiting } from "../dom.js";
import { bars, facts } from "../figures.js";
import { job } from "../job.js";
import { shortName, threeDigits } from "../wording.js";

const UNITS = { gflops: "GFLOP/s", bandwidth: "GB/s" };
const COUNTED = { passed: "Tests passed", failed: "Failed", timed: "Benchmarks", skipped: "Skipped" };

export default {
  id: "benchmark",
  tab: "Benchmark",
  title: "Test and benchmark this GPU",
  summary:
    "Checks the core operators against known answers, in each variant, then times them. Nothing is sent anywhere.",
  needsGpu: true,
  mount,
};

async function mount(root, { python }) {
  const operators = await whileWaiting(root, python.call("survey.choices"));
  const scope = operatorSelect(operators, { "aria-label": "What to run" });
  scope.prepend(new Option("All", "", true, true));
  const progress = element("progress", { value: 0, "aria-label": "Cases done" });
  const download = element("a.button", { download: "wgkernels-report.json", hidden: true }, "Download JSON");
  const output = element("div.output", {}, element("p.placeholder", {}, "Press Start. The charts fill in as it runs."));
  const runner = job("Start", run, (error) => output.prepend(errorBox(error.message)));

  async function run(signal) {
    const results = [];
    download.hidden = true;
    progress.value = 0;
    output.replaceChildren();
    const onEvent = (event) => {
      if (event.kind === "total") progress.max = event.cases;
      if (event.kind !== "result") return;
      progress.value = results.push(event);
      runner.status.textContent = `${results.length} of ${progress.max} cases`;
      output.replaceChildren(...summarize(results));
    };
    const args = { operators: scope.value ? [scope.value] : operators };
    const report = await python.call("survey.run", args, { onEvent, signal });
    const json = JSON.stringify({ browser: navigator.userAgent, ...report }, null, 2);
    URL.revokeObjectURL(download.href);
    download.href = URL.createObjectURL(new Blob([json], { type: "application/json" }));
    download.hidden = false;
  }

  const toolbar = element("div.toolbar", {}, runner.control, scope, download, runner.status);
  root.append(element("div.card.survey", {}, toolbar, progress, output));
}

function summarize(results) {
  const having = (status) => results.filter((result) => result.status === status);
  const counts = Object.entries(COUNTED).map(([status, label]) => [label, String(having(status).length)]);
  const explain = (result) => `${shortName(result.operator)}, ${result.case}: ${result.message}`;
  const left = [...having("skipped"), ...having("unchecked")].map((result) => element("li", {}, explain(result)));
  return [
    facts({ facts: counts }),
    ...having("failed").map((result) => errorBox(explain(result))),
    ...charts(having("timed")),
    left.length > 0 && element("details", {}, element("summary", {}, "What was left out"), element("ul", {}, left)),
  ].filter(Boolean);
}

/** One for each operator and unit, since only those bars can be compared. */
function charts(timed) {
  const groups = new Map();
  for (const { operator, case: label, rates, seconds, time, clock } of timed) {
    const kind = Object.keys(UNITS).find((name) => name in rates);
    const title = `${shortName(operator)}: ${kind ? UNITS[kind] : "time"}${clock === "wall" ? ", by the clock" : ""}`;
    const text = kind ? `${threeDigits(rates[kind])} ${UNITS[kind]} · ${time}` : time;
    groups.set(title, [...(groups.get(title) ?? []), { label, text, value: rates[kind] ?? seconds }]);
  }
  return Array.from(groups, ([title, rows]) => bars({ title, bars: rows }));
}
