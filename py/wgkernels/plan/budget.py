"""Bounds the work of planning one call, whatever the package asks for.

Expressions and templates count their own steps. The planner's work around them is priced in the same steps.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from wgkernels.errors import PackageError
from wgkernels.jinja import JinjaError, step_budget
from wgkernels.jinja.limits import spend
from wgkernels.package import Package

MAX_EXTRA_STEPS = 5_000_000
EXTRA_STEPS_PER_PASS = 500

STEPS_PER_PASS = 100
STEPS_PER_BINDING = 20
STEPS_PER_FIELD = 8

_ITEMS_COPIED_PER_STEP = 4


@contextmanager
def planning_budget(package: Package) -> Iterator[None]:
    try:
        with step_budget():
            yield
    except JinjaError as error:
        raise PackageError(f"{package.op_id}: planning this call stopped, because {error}.") from None


def allow_for(passes: int) -> None:
    """A long sequence takes thousands of passes, which the budget for one template would not cover."""
    spend(-min(passes * EXTRA_STEPS_PER_PASS, MAX_EXTRA_STEPS))


def spend_on_copy(length: int) -> None:
    """Pays for going over a table's entries or a text's characters."""
    spend(1 + length // _ITEMS_COPIED_PER_STEP)
