"""Runs test.json."""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping
from dataclasses import replace
from typing import Any

from wgkernels.cases import data
from wgkernels.cases.reading import Case
from wgkernels.cases.report import Report, Result, Status
from wgkernels.cases.suite import Progress, Subject, open_suite, upload_inputs
from wgkernels.errors import KernelError
from wgkernels.gpu.device import Device
from wgkernels.kernel import checking
from wgkernels.kernel.call import Call
from wgkernels.kernel.kernel import Kernel
from wgkernels.package.case_files import TESTS
from wgkernels.plan import Explanation
from wgkernels.wording import listing


async def test(
    package: Subject,
    cases: Mapping[str, Any] | None = None,
    *,
    only: str | None = None,
    device: Device | None = None,
    progress: Progress | None = None,
) -> Report:
    """Runs each case through every eligible variant, on poisoned buffers.

    `package` is a folder, a built-in op id or a `Kernel`. `cases` stands in for its test.json, `only` keeps the
    cases whose names contain it, and `progress` is given each result as it comes.
    """
    suite = await open_suite(package, TESTS, cases, only, device)
    report = await suite.run(_test_case, progress)
    ran = {variant for result in report.results for variant in result.variants}
    return replace(report, variants_not_run=tuple(variant for variant in suite.kernel.variants if variant not in ran))


async def _test_case(kernel: Kernel, case: Case, explanation: Explanation) -> AsyncIterator[Result]:
    unstated_inputs = [
        name for name, tensor in case.inputs.items() if tensor.spec.size and not data.is_stated(tensor.node)
    ]
    wanted = {
        name: data.stated_values(tensor.node, tensor.spec, case.root)
        for name, tensor in case.outputs.items()
        if data.is_stated(tensor.node) and not unstated_inputs
    }
    inputs = upload_inputs(case, kernel.device)
    call = Call(kernel._package, kernel._runtime, inputs, case.attrs, case.args, case.request().outputs)
    faults = []
    for variant in explanation.eligible:
        try:
            got = await checking.run_on_poison(kernel._runtime, call, variant, case.tunables)
            for name, want in wanted.items():
                checking.largest_error(got[name], want, case.outputs[name].rtol, case.outputs[name].atol, name)
        except KernelError as error:
            faults.append(f"{variant}: {error}")

    status: Status = "unchecked"
    if faults:
        status, message = "failed", "\n".join(faults)
    elif unstated_inputs:
        message = f"It ran, but the case does not settle the values of {listing(unstated_inputs)}."
    elif unchecked := [name for name in case.outputs or explanation.outputs if name not in wanted]:
        message = f"It ran, but the case has no expected values for {listing(unchecked)}."
    else:
        status, message = "passed", ""
    yield Result(case.name, status, explanation.eligible, message)
