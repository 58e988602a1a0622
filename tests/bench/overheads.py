"""The `runtime` group: what wgkernels costs besides its kernels' time on the GPU."""

import asyncio
import pickle
from statistics import median

from wgkernels.cli.errors import PageCrashedError
from wgkernels.cli.page import PyodidePage

from .cases import Dft, Gemm, MatMulInteger, MaxPool, SkipNorm
from .session import HERE, copy_sources
from .table import TARGETS, WIDE

MOST_CALL_US = 40
MOST_REPLAY_US = 3
MOST_FIRST_RESULT_MS = 1000
MOST_PLANNING_MS = 20
LEAST_TRANSFER_PERCENT = 80

TINY = Gemm(16, 16, 16)
TRANSFER_MIB = (4, 64)
LARGEST_BATCH = 512
TIMEOUT_SECONDS = 300

# By operator: a typical call for a given batch size.
OPERATORS = {
    "FusedGemm": lambda batch: Gemm(batch, 384, 384, bias=True, relu=True),
    "MatMulInteger": lambda batch: MatMulInteger(batch, 384, 384),
    "SkipNorm": lambda batch: SkipNorm(batch, 768),
    "MaxPool": lambda batch: MaxPool((batch, 2, 28, 28), 3, stride=2, pad=1),
    "DFT": lambda batch: Dft((batch, 1024)),
}

START = """
import pickle
from tests.bench import overhead_probes
"""
PROBE = """
name, arguments = pickle.loads(data)
await getattr(overhead_probes, name)(*arguments)
"""


class Interpreters(PyodidePage):
    """One browser with a tab for each operator. The tabs boot together, and share neither a process nor a cache."""

    def __init__(self):
        super().__init__(folders={"bench": HERE / "js"}, modules=["/bench/overheads.js"])

    def each_cold(self):
        """Turns to each tab, once all are idle. It has NumPy loaded, and wgkernels installed but not imported."""
        tabs = [self._page, *self._wait(self._booted(), TIMEOUT_SECONDS)]
        for tab in tabs:
            self._page = tab
            copy_sources(self)
            self.run(START)
            yield self

    def probe(self, name, *arguments):
        return self.run(PROBE, data=pickle.dumps((name, arguments)), timeout=TIMEOUT_SECONDS)

    def _serve(self, cleanup):
        self._settings = super()._serve(cleanup)
        return self._settings

    def _open(self, cleanup):
        super()._open(cleanup)
        self._booting = [self._loop.create_task(self._boot_tab()) for _ in range(len(OPERATORS) - 1)]

    async def _boot_tab(self):
        tab = await self._page.context.browser.new_page()
        await tab.goto(self._page.url, timeout=0)
        reply = await tab.evaluate("(settings) => request('boot', settings)", self._settings)
        if "value" not in reply:
            raise PageCrashedError(f"A tab did not start: {reply}")
        return tab

    async def _booted(self):
        return await asyncio.gather(*self._booting)


def figure(name, value, unit, *, most=None, least=None, note=""):
    entry = {"name": name, "value": value, "unit": unit, "note": note}
    if most is not None:
        return entry | {"goal": f"at most {most} {unit}", "met": value <= most}
    if least is not None:
        return entry | {"goal": f"at least {least} {unit}", "met": value >= least}
    return entry


def failed_figure(name, cause):
    return {"name": name, "value": None, "unit": "", "note": cause, "goal": "a result", "met": False}


def start_figures(interpreter, operator):
    case = OPERATORS[operator](128)
    stages = interpreter.probe("first_result", case)
    note = ", ".join(f"{stage} {seconds * 1000:.0f}" for stage, seconds in stages.items())
    yield figure(f"First result: {operator}", sum(stages.values()) * 1000, "ms", most=MOST_FIRST_RESULT_MS, note=note)


def planning_figures(interpreter, operator, small):
    kind = type(OPERATORS[operator](1))
    cases = [row.case for row in (*WIDE, *TARGETS) if type(row.case) is kind]
    outcomes = interpreter.probe("planning", cases)
    times = [outcome["seconds"] * 1000 for outcome in outcomes]
    note = f"of {len(times)} shapes"
    yield figure(f"New shape, median: {operator}", median(times), "ms", most=MOST_PLANNING_MS, note=note)
    note = outcomes[times.index(max(times))]["name"]
    yield figure(f"New shape, slowest: {operator}", max(times), "ms", most=MOST_PLANNING_MS, note=note)

    batches = range(1, (8 if small else LARGEST_BATCH) + 1)
    outcomes = interpreter.probe("planning", [OPERATORS[operator](batch) for batch in batches])
    counts = [outcome["new_shaders"] for outcome in outcomes]
    note = "new at " + ", ".join(str(batch) for batch, count in zip(batches, counts, strict=True) if count)
    unit = "shader" if sum(counts) == 1 else "shaders"
    yield figure(f"Batch sizes 1 to {batches[-1]}: {operator}", sum(counts), unit, note=note)


def call_figures(interpreter, operator):
    seconds = interpreter.probe("repeated_call", OPERATORS[operator](4).shrunk())
    yield figure(f"Repeated call: {operator}", seconds * 1e6, "µs", most=MOST_CALL_US)


def general_figures(interpreter, small):
    seconds = interpreter.probe("repeated_call", TINY, 1)
    yield figure("Repeated call that uploads 1 KiB", seconds * 1e6, "µs")
    for count, name in [(500, "Tiny call among 500, until all are done"), (1, "Tiny call alone, until it is done")]:
        parts = interpreter.probe("chained_calls", TINY, count)
        note = ", ".join(f"{part} {seconds * 1e6:.1f}" for part, seconds in parts.items())
        yield figure(name, sum(parts.values()) * 1e6, "µs", note=note)
    yield figure("Replay, for each dispatch", interpreter.probe("replay", TINY) * 1e6, "µs", most=MOST_REPLAY_US)
    for mebibytes in TRANSFER_MIB[:1] if small else TRANSFER_MIB:
        seconds = interpreter.probe("transfers", mebibytes << 20)
        rates = {way: (mebibytes << 20) / time / 1e9 for way, time in seconds.items()}
        for way in ("upload", "readback"):
            ours, plain = rates[way], rates[f"plain {way}"]
            name, note = f"{way.title()} of {mebibytes} MiB, against JavaScript", f"{ours:.2f} and {plain:.2f} GB/s"
            yield figure(name, 100 * ours / plain, "%", least=LEAST_TRANSFER_PERCENT, note=note)


def measure_overheads(record, options):
    with Interpreters() as interpreters:
        for operator, interpreter in zip(OPERATORS, interpreters.each_cold(), strict=True):
            record.set_adapter(interpreter.probe("describe_adapter"))
            record.add_overheads(start_figures(interpreter, operator))
            record.add_overheads(planning_figures(interpreter, operator, options.small))
            record.add_overheads(call_figures(interpreter, operator))
        record.add_overheads(general_figures(interpreter, options.small))
