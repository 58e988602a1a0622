"""Works out how many workgroups a pass launches."""

from __future__ import annotations

from wgkernels.errors import CallError
from wgkernels.jinja import describe
from wgkernels.package.formula import Formula
from wgkernels.package.model import Dispatch
from wgkernels.plan.device_info import DISPATCH_FOLD_WIDTH
from wgkernels.plan.scope import Scope
from wgkernels.tracing import ceil_div, is_whole, minimum

MAX_THREADS = 2**32

Workgroups = tuple[int, int, int]


def whole_number(formula: Formula, scope: Scope, least: int, most: int) -> int:
    value: int = formula.evaluate(scope)
    if not is_whole(value) or not least <= value <= most:
        raise CallError(
            f"{formula.node.where} must be a whole number from {least} to {most}, but is {describe(value)}."
        )
    return value


def count_workgroups(dispatch: Dispatch, scope: Scope, axis_limit: int) -> Workgroups:
    if dispatch.total is None:
        x, y, z = (whole_number(axis, scope, 0, axis_limit) for axis in dispatch.axes)
        return x, y, z
    if dispatch.workgroup_size is None:
        return fold(whole_number(dispatch.total, scope, 0, DISPATCH_FOLD_WIDTH * axis_limit))
    size = whole_number(dispatch.workgroup_size, scope, 1, DISPATCH_FOLD_WIDTH)
    # Folding overshoots by up to a row of workgroups, and a thread's index must still fit in 32 bits.
    threads = whole_number(dispatch.total, scope, 0, MAX_THREADS - DISPATCH_FOLD_WIDTH * size)
    return fold(ceil_div(threads, size))


def fold(workgroups: int) -> Workgroups:
    return minimum(workgroups, DISPATCH_FOLD_WIDTH), ceil_div(workgroups, DISPATCH_FOLD_WIDTH), 1
