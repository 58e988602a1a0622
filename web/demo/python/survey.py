"""Runs the built-in packages' own tests and benchmarks, and tells the page of each result."""

import json
from dataclasses import asdict
from functools import partial
from typing import Any

import page
from variant_cases import cover

from wgkernels import cases, get_device, list_kernels
from wgkernels.cases.reading import Case, read_cases
from wgkernels.package import load_builtin
from wgkernels.package.builtin import builtin_folder
from wgkernels.package.case_files import BENCHMARKS, TESTS, read_case_file
from wgkernels.tables import duration


async def choices() -> list[str]:
    """The operators that bring tests of their own."""
    return [operator for operator in list_kernels() if (builtin_folder(operator) / TESTS).exists()]


async def run(operators: list[str]) -> None:
    page.send("more", cases=sum(len(_cases(operator, file)) for operator in operators for file in (TESTS, BENCHMARKS)))
    for operator in operators:
        progress = partial(_send_result, operator)
        document, reasons = await _tests_of_every_variant(operator)
        report = await cases.test(operator, document, progress=progress)
        not_run = {variant: reasons.get(variant, "has a case that failed") for variant in report.variants_not_run}
        page.send("report", stage="test", report=report.as_dict() | {"variants_not_run": not_run})
        if _cases(operator, BENCHMARKS):
            page.send("report", stage="bench", report=(await cases.bench(operator, progress=progress)).as_dict())


async def _tests_of_every_variant(operator: str) -> tuple[dict[str, Any], dict[str, str]]:
    """The package's test.json with cases added, and why each variant that it still misses cannot run."""
    own = [case.request() for case in _cases(operator, TESTS) if case.skip_reason is None]
    calls, reasons = cover(load_builtin(operator), own, (await get_device()).info)
    page.send("more", cases=len(calls))
    document = json.loads((builtin_folder(operator) / TESTS).read_text(encoding="utf-8"))
    document["cases"] += [call.as_case() for call in calls]
    return document, reasons


def _cases(operator: str, file: str) -> list[Case]:
    folder = builtin_folder(operator)
    return read_cases(read_case_file(folder, file), load_builtin(operator)) if (folder / file).exists() else []


def _send_result(operator: str, result: cases.Result) -> None:
    page.send("result", operator=operator, time=duration(result.seconds or 0), **asdict(result))
