"""What an expression or a template can raise."""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")


class JinjaError(Exception):
    """An expression or template is malformed, or could not be evaluated."""

    def __init__(self, message: str, position: int | None = None) -> None:
        super().__init__(message)
        self.position = position  # An offset into the parsed text, which a template turns into a file and line.

    def place(self, position: int) -> None:
        """Say where the fault lies, unless something nearer to it already has."""
        if self.position is None:
            self.position = position


class LimitError(JinjaError):
    """An expression or template passed a limit on size, depth or work."""


class RaisedError(JinjaError):
    """A template called `raise_exception`."""


def within_tag(position: int, work: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> _Result:
    """Do some work on the code of a tag, and count the position of a fault from the start of the template."""
    try:
        return work(*arguments)
    except JinjaError as error:
        error.position = position + (error.position or 0)
        raise
