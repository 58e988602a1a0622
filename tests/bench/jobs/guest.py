"""Runs a task in Pyodide, and logs what happens from outside the library."""

import asyncio
import cProfile
import io
import pstats
import sys
from contextlib import contextmanager

from js import Object, jobs, performance
from pyodide.ffi import to_js

from ..trials import MATRIX_FEATURES
from .tasks import SAMPLE_SIZE, sampled

PROFILE_LINES = {"cumulative": 45, "tottime": 20}


class Log:
    """What a task reports to. With `profiling`, each stage has a profile of its own."""

    def __init__(self, profiling):
        self._log = jobs.JobLog.new(SAMPLE_SIZE)
        self._results = []
        self._profiles = {}
        self._profiling = profiling

    def start(self):
        self._profile_as("import")
        self._log.start()

    def mark(self, name):
        self._log.mark(name)
        self._profile_as({"import": "opening", "open": "the first run"}.get(name, "later runs"))

    def result(self, array):
        self._results.append(sampled(array))
        self.mark("result")

    def token(self, token):
        self._results.append(token)
        self.mark("result")

    def finish(self):
        self._profile_as(None)
        profiles = {stage: profile_text(profile) for stage, profile in self._profiles.items()}
        return self._log.finish().to_py() | {"results": self._results, "profiles": profiles}

    def _profile_as(self, stage):
        if self._profiling and stage not in self._profiles:
            for profile in self._profiles.values():
                profile.disable()
            if stage:
                self._profiles[stage] = cProfile.Profile()
                self._profiles[stage].enable()


def profile_text(profile):
    text = io.StringIO()
    stats = pstats.Stats(profile, stream=text)
    for order, lines in PROFILE_LINES.items():
        stats.sort_stats(order).print_stats(lines)
    site = next(path for path in sys.path if path.endswith("site-packages"))
    lines = text.getvalue().replace(f"{site}/wgkernels/", "").replace(f"{site}/", "").splitlines()
    return "\n".join(line for line in lines if line and "List reduced" not in line)


@contextmanager
def python_spans():
    """Collects the start and end of each step of the event loop, so tasks that the library starts count too."""
    spans, run, now = [], asyncio.Handle._run, performance.now

    def timed_run(handle):
        start = now()
        try:
            run(handle)
        finally:
            spans.append((start, now()))

    asyncio.Handle._run = timed_run
    try:
        yield spans
    finally:
        asyncio.Handle._run = run


async def gpu_profile(device, work):
    async with device.profile() as profile:
        await work()
    return str(profile)


async def describe_adapter():
    return (await jobs.describeAdapter()).to_py()


async def ours(task, matrices, profiling):
    assert "wgkernels" not in sys.modules, "The import is part of the job."
    if not matrices:
        jobs.hideFeatures(to_js(MATRIX_FEATURES))
    log = Log(profiling)

    async def logged():
        log.start()
        return await task.ours(log)

    with python_spans() as spans:
        [outcome] = await asyncio.gather(logged(), return_exceptions=True)
    logs = log.finish() | {"python": spans}

    import wgkernels as wk

    if isinstance(outcome, wk.ModelError):
        return {"status": "refused", "cause": str(outcome)}
    if isinstance(outcome, BaseException):
        raise outcome
    device = await wk.get_device()
    assert matrices or device.info.features.isdisjoint(MATRIX_FEATURES)
    logs["gpu_bytes"] = device.memory.in_use + device.memory.pooled
    if profiling:
        logs["profiles"]["the GPU, in the last run"] = await gpu_profile(device, outcome)
    return logs


async def peer(way):
    log, function = jobs.JobLog.new(SAMPLE_SIZE), getattr(getattr(jobs, way.peer), way.function)
    try:
        await function(log, to_js(way.arguments, dict_converter=Object.fromEntries))
    finally:
        logs = log.finish().to_py()
    return logs
