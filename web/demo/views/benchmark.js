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
    "Checks each variant of the core operators that this GPU can run against known answers, then times the operators. " +
    "Nothing is sent anywhere.",
  needsGpu: true,
  mount,
};

async function mount(root, { python, device }) {
  const operators = await whileWaiting(root, python.call("survey.choices"));
  const scope = operatorSelect(operators, { "aria-label": "What to run" });
  scope.prepend(new Option("All", "", true, true));
  const progress = element("progress", { value: 0, "aria-label": "Cases done" });
  const download = element("a.button", { download: "wgkernels-report.json", hidden: true }, "Download JSON");
  const output = element("div.output", {}, element("p.placeholder", {}, "Press Start. The charts fill in as it runs."));
  const leftOut = element("ul");
  const details = element("details", { hidden: true }, element("summary", {}, "What was left out"), leftOut);
  const runner = job("Start", python, run, (error) => output.prepend(errorBox(error.message)));

  async function run(signal) {
    const results = [];
    // `unfinished` has the results of a stage that has not ended.
    const report = { browser: navigator.userAgent, device: await device, test: [], bench: [], unfinished: [] };
    let total = 0;
    const onEvent = ({ kind, ...event }) => {
      if (kind === "more") total += event.cases;
      if (kind === "result") for (const list of [results, report.unfinished]) list.push(event);
      if (kind === "report") {
        report[event.stage].push(event.report);
        report.unfinished = [];
      }
      show(results, report, total);
    };
    download.hidden = true;
    show(results, report, total);
    try {
      await python.call("survey.run", { operators: scope.value ? [scope.value] : operators }, { onEvent, signal });
      report.complete = true;
    } finally {
      offer({ complete: false, ...report });
    }
  }

  function show(results, report, total) {
    Object.assign(progress, { max: total || 1, value: results.length });
    if (total > 0) runner.status.textContent = `${results.length} of ${total} cases`;
    output.replaceChildren(...summarize(results, report));
    leftOut.replaceChildren(...omissions(results, report).map((text) => element("li", {}, text)));
    details.hidden = leftOut.childElementCount === 0;
  }

  function offer(report) {
    URL.revokeObjectURL(download.href);
    download.href = URL.createObjectURL(new Blob([JSON.stringify(report, null, 2)], { type: "application/json" }));
    download.hidden = false;
  }

  const toolbar = element("div.toolbar", {}, runner.control, scope, download, runner.status);
  root.append(element("div.card.survey", {}, toolbar, progress, details, output));
}

function explain({ operator, case: name, message }) {
  return `${shortName(operator)}, ${name}: ${message}`;
}

function summarize(results, report) {
  const having = (status) => results.filter((result) => result.status === status);
  const variants = having("passed").flatMap(({ operator, variants }) => variants.map((id) => `${operator} ${id}`));
  const counts = [
    ...Object.entries(COUNTED).map(([status, label]) => [label, having(status).length]),
    ["Variants checked", new Set(variants).size],
    ["Variants not run", report.test.flatMap((each) => Object.keys(each.variants_not_run)).length],
  ];
  return [
    facts({ facts: counts.map(([label, count]) => [label, String(count)]) }),
    ...having("failed").map((result) => errorBox(explain(result))),
    ...charts(having("timed")),
  ];
}

function omissions(results, report) {
  const variants = report.test.flatMap(({ op_id, variants_not_run }) => {
    const byReason = Map.groupBy(Object.keys(variants_not_run), (id) => variants_not_run[id]);
    return Array.from(byReason, ([reason, ids]) => `${shortName(op_id)}, ${ids.join(", ")}: ${reason}`);
  });
  return [...variants, ...results.filter(({ status }) => ["skipped", "unchecked"].includes(status)).map(explain)];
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
