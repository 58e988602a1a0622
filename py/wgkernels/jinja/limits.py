"""The limits on a stranger's expressions and templates, and the budget that counts their work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar, TypeVarTuple

from wgkernels.jinja.errors import LimitError

MAX_SOURCE_LENGTH = 1_000_000  # Characters in an expression, or in a template with its includes.
MAX_TOKENS = 50_000  # Names, literals, operators and runs of text in the same.
MAX_INCLUDES = 1_000  # Include tags expanded for one template.
MAX_NESTING = 32  # Of brackets, of blocks, of includes, and of lists and mappings in a value.
MAX_EXPRESSION_DEPTH = 200  # Operators applied one upon another, as in a long sum.
MAX_CHAIN_TOKENS = 1_500  # Tokens in a row with no comma, with the longest such run in their brackets.
MAX_MACRO_DEPTH = 64
MAX_LIST_LENGTH = 200_000
MAX_TEXT_LENGTH = 4_000_000  # Characters in a string, and in a rendered template.
MAX_STEPS = 3_000_000

# A step is about the work of adding two integers. Slower things are priced to match.
STEPS_PER_TOKEN = 20
STEPS_PER_CALL = 8
CHARACTERS_PER_STEP = 16

_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")


class _Budget:
    def __init__(self) -> None:
        self.steps = MAX_STEPS
        self.macro_depth = 0


_budget: ContextVar[_Budget] = ContextVar("budget")


@contextmanager
def step_budget() -> Iterator[None]:
    """Make all evaluations and renders inside share one budget of steps. A nested use joins the outer one."""
    token = _budget.set(_budget.get(_Budget()))
    try:
        yield
    finally:
        _budget.reset(token)


def within_limits(work: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> _Result:
    """Do some work on the shared budget, or on its own if there is none."""
    token = None if _budget.get(None) else _budget.set(_Budget())
    try:
        return work(*arguments)
    except RecursionError:
        # Each kind of depth has its limit, but together they can still fill Python's stack.
        raise LimitError("blocks, macros and expressions are nested too deeply") from None
    except MemoryError:
        raise LimitError("evaluation ran out of memory") from None
    finally:
        if token:
            _budget.reset(token)


def spend(steps: int) -> None:
    budget = _budget.get()
    budget.steps -= steps
    if budget.steps < 0:
        raise LimitError(f"evaluation passes the limit of {MAX_STEPS:,} steps")


def reserve_text(length: int) -> None:
    """Pay for a string before it is built."""
    if length > MAX_TEXT_LENGTH:
        raise LimitError(f"text passes the limit of {MAX_TEXT_LENGTH:,} characters")
    spend(STEPS_PER_CALL + length // CHARACTERS_PER_STEP)


def reserve_list(length: float) -> None:
    """Pay for a list before it is built."""
    if length > MAX_LIST_LENGTH:
        raise LimitError(f"a list passes the limit of {MAX_LIST_LENGTH:,} items")
    spend(STEPS_PER_CALL + int(length))


def check_nesting(depth: int, what: str, position: int | None = None) -> None:
    if depth > MAX_NESTING:
        raise LimitError(f"{what} are nested past the limit of {MAX_NESTING} levels", position)


def within_macro(work: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> _Result:
    """Do some work one macro call deeper."""
    budget = _budget.get()
    if budget.macro_depth >= MAX_MACRO_DEPTH:
        raise LimitError(f"macro calls are nested past the limit of {MAX_MACRO_DEPTH} levels")
    budget.macro_depth += 1
    try:
        return work(*arguments)
    finally:
        budget.macro_depth -= 1
