"""Runs the built-in packages' own tests and benchmarks, and tells the page of each result."""

from dataclasses import asdict
from functools import partial
from typing import Any

import page
import session

from wgkernels import cases, list_kernels
from wgkernels.cases.reading import read_cases
from wgkernels.package import load_builtin
from wgkernels.package.builtin import builtin_folder
from wgkernels.package.case_files import BENCHMARKS, TESTS, read_case_file
from wgkernels.tables import duration

_STAGES = {"test": (cases.test, TESTS), "bench": (cases.bench, BENCHMARKS)}


async def choices() -> list[str]:
    """The operators that bring tests of their own."""
    return [operator for operator in list_kernels() if (builtin_folder(operator) / TESTS).exists()]


async def run(operators: list[str]) -> dict[str, Any]:
    jobs = [
        (stage, operator, runner, file)
        for operator in operators
        for stage, (runner, file) in _STAGES.items()
        if (builtin_folder(operator) / file).exists()
    ]
    page.send("total", cases=sum(_count_cases(operator, file) for _, operator, _, file in jobs))
    report: dict[str, Any] = {"device": await session.open_device(), **{stage: [] for stage in _STAGES}}
    for stage, operator, runner, _ in jobs:
        outcome = await runner(operator, progress=partial(_send_result, operator))
        report[stage].append(outcome.as_dict())
    return report


def _count_cases(operator: str, file: str) -> int:
    return len(read_cases(read_case_file(builtin_folder(operator), file), load_builtin(operator)))


def _send_result(operator: str, result: cases.Result) -> None:
    page.send("result", operator=operator, time=duration(result.seconds or 0), **asdict(result))
