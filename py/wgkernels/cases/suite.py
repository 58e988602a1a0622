"""What testing and benchmarking share: a kernel, its cases, and the walk through them."""

from __future__ import annotations

import json
import os
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from wgkernels.cases import data
from wgkernels.cases.reading import Case, read_cases
from wgkernels.cases.report import Report, Result
from wgkernels.errors import CallError, KernelError, PackageError
from wgkernels.gpu.device import Device
from wgkernels.gpu.tensor import Tensor
from wgkernels.kernel.kernel import Kernel
from wgkernels.kernel.loading import get_local_kernel
from wgkernels.package.case_files import parse_case_file, read_case_file
from wgkernels.package.folder import find_package
from wgkernels.plan import Explanation, explain, make_plan
from wgkernels.plan.profiles import PROFILES

Subject = str | os.PathLike[str] | Kernel
Progress = Callable[[Result], object]
CaseRunner = Callable[[Kernel, Case, Explanation], AsyncIterator[Result]]


class Suite(NamedTuple):
    kernel: Kernel
    cases: list[Case]

    async def run(self, run_case: CaseRunner, progress: Progress | None) -> Report:
        results = []
        for case in self.cases:
            async for result in self._results(case, run_case):
                results.append(result)
                if progress:
                    progress(result)
        return Report(self.kernel._package.op_id, str(self.kernel.device.info), tuple(results))

    async def _results(self, case: Case, run_case: CaseRunner) -> AsyncIterator[Result]:
        if case.skip_reason is not None:
            yield Result(case.name, "skipped", message=case.skip_reason)
            return
        try:
            explanation = explain(self.kernel._package, case.request(), self.kernel.device.info)
        except KernelError as error:
            is_beyond_device = isinstance(error, CallError) and self._runs_elsewhere(case)
            yield Result(case.name, "skipped" if is_beyond_device else "failed", message=str(error))
            return
        try:
            async for result in run_case(self.kernel, case, explanation):
                yield result
        except (KernelError, MemoryError) as error:
            yield Result(case.name, "failed", message=str(error) or "Python ran out of memory.")

    def _runs_elsewhere(self, case: Case) -> bool:
        for info in PROFILES.values():
            with suppress(KernelError):
                make_plan(self.kernel._package, case.request(), info)
                return True
        return False


async def open_suite(
    subject: Subject, file: str, document: Mapping[str, Any] | None, only: str | None, device: Device | None
) -> Suite:
    """`document` stands in for the package's own `file`."""
    if isinstance(subject, Kernel):
        if document is None:
            raise CallError(f"A Kernel has no {file}. Pass what that file would hold, or the package's folder.")
        if device not in (None, subject.device):
            raise CallError("A Kernel runs on its own device, so it takes no other.")
        kernel = subject
    else:
        folder = find_package(subject)
        kernel = await get_local_kernel(folder, device=device)
    root = read_case_file(folder, file) if document is None else parse_case_file(file, _as_json(document))
    return Suite(kernel, [case for case in read_cases(root, kernel._package) if (only or "") in case.name])


def upload_inputs(case: Case, device: Device) -> dict[str, Tensor]:
    return {
        name: device.tensor(data.input_array(tensor.node, tensor.spec, case.root, default_seed=position))
        for position, (name, tensor) in enumerate(case.inputs.items())
    }


def _as_json(document: Mapping[str, Any]) -> str:
    try:
        return json.dumps(document)
    except (TypeError, ValueError) as error:
        raise PackageError(f"The cases must be JSON data: {error}.") from None
