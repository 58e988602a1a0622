"""Runs bench.json."""

from __future__ import annotations

import statistics
import time
from collections.abc import AsyncIterator, Callable, Mapping
from functools import partial
from typing import Any

from wgkernels.cases.reading import Case
from wgkernels.cases.report import Report, Result
from wgkernels.cases.suite import Progress, Subject, open_suite, upload_inputs
from wgkernels.errors import KernelError
from wgkernels.gpu.device import Device
from wgkernels.gpu.profile import Profile
from wgkernels.kernel.kernel import Kernel
from wgkernels.package.case_files import BENCHMARKS
from wgkernels.plan import Explanation

SECONDS_PER_CASE = 0.5

_SECONDS_PER_ROUND = 0.05
_MOST_CALLS_PER_ROUND = 512
_TOO_SLOW = "This adapter is software, so it runs a large case only when its preset is asked for."


async def bench(
    package: Subject,
    cases: Mapping[str, Any] | None = None,
    *,
    only: str | None = None,
    preset: str | None = None,
    every_variant: bool = False,
    device: Device | None = None,
    progress: Progress | None = None,
) -> Report:
    """Times each case on the variant that a call would choose, or on every eligible one.

    `preset` keeps the cases that have it. The other arguments are those of `test`.
    """
    suite = await open_suite(package, BENCHMARKS, cases, only, device)
    if preset is not None:
        suite = suite._replace(cases=[case for case in suite.cases if case.preset == preset])
    elif suite.kernel.device.info.is_fallback:
        suite = suite._replace(cases=[_unless_large(case) for case in suite.cases])
    return await suite.run(partial(_time_case, every_variant=every_variant), progress)


def _unless_large(case: Case) -> Case:
    return case._replace(skip_reason=_TOO_SLOW) if case.preset in ("model", "stress") else case


async def _time_case(
    kernel: Kernel, case: Case, explanation: Explanation, *, every_variant: bool
) -> AsyncIterator[Result]:
    inputs, outputs = upload_inputs(case, kernel.device), case.request().outputs
    run = partial(kernel.run, inputs, attrs=case.attrs, args=case.args, outputs=outputs, tunables=case.tunables)
    for variant in explanation.eligible if every_variant else [explanation.variant]:
        try:
            seconds, on_gpu = await _time_one_call(kernel.device, partial(run, variant=variant))
        except KernelError as error:
            yield Result(case.name, "failed", (variant,), str(error))
            continue
        rates = {kind: amount / seconds / 1e9 for kind, amount in case.work.items() if seconds}
        yield Result(case.name, "timed", (variant,), seconds=seconds, clock="gpu" if on_gpu else "wall", rates=rates)


async def _time_one_call(device: Device, call: Callable[[], object]) -> tuple[float, bool]:
    """The median over rounds of calls, and whether the GPU's own clock measured it."""
    await _round(device, call, 1)  # Compiles, and does the work that is done once.
    calls = 1
    samples: list[float] = []
    deadline = time.perf_counter() + SECONDS_PER_CASE
    while not samples or time.perf_counter() < deadline:
        profile = await _round(device, call, calls)
        if profile.wall_seconds < _SECONDS_PER_ROUND / 2 and calls < _MOST_CALLS_PER_ROUND:
            calls *= 2
        else:
            samples.append((profile.wall_seconds if profile.gpu_seconds is None else profile.gpu_seconds) / calls)
    return statistics.median(samples), profile.gpu_seconds is not None


async def _round(device: Device, call: Callable[[], object], calls: int) -> Profile:
    async with device.profile() as profile:
        for _ in range(calls):
            call()
    return profile
