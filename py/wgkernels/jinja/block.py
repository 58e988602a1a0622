"""A run of a template's tags to a closure that writes text.

A block is compiled when it first runs, so a branch that is not taken and a macro that is not called cost no parsing.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from wgkernels.jinja.compile_statement import Statement, Variables, compile_statement, compile_value
from wgkernels.jinja.errors import JinjaError, within_tag
from wgkernels.jinja.layout import COMMENT, PRINT, Tag, lay_out
from wgkernels.jinja.lexer import names_in
from wgkernels.jinja.limits import reserve_text, spend
from wgkernels.jinja.text import printed
from wgkernels.jinja.values import MAX_EXACT, Evaluator, truthy

_STEPS_PER_TAG = 4

_Part = tuple[str, int, Evaluator | None, Any]
"""Text, then a position and a value or a statement."""


class Block:
    """The tags from `start` up to `stop`, and the text around them."""

    def __init__(self, tags: list[Tag], start: int, stop: int, whole: "Block | None") -> None:
        self._tags = tags
        self._start = start
        self._stop = stop
        self._whole = whole or self
        self._inner: list[Block] = []
        self._compiled: tuple[list[_Part], str, int] | None = None

    @classmethod
    def of_template(cls, text: str) -> "Block":
        tags = lay_out(text)
        return cls(tags, 0, len(tags) - 1, None)

    @cached_property
    def names(self) -> set[str]:
        """All the names that its tags can read, and perhaps some more."""
        return names_in({tag.code for tag in self._tags[self._start : self._stop]})

    def reads(self, name: str) -> bool:
        """Whether its own tags may read a name."""
        return name in self._whole.names and name in self.names

    def lets_read(self, name: str) -> bool:
        """Whether its own tags may read a name, or a macro that they call."""
        return name in self._whole.names and (name in self._whole._names_in_macros or name in self.names)

    @cached_property
    def _names_in_macros(self) -> set[str]:
        tags = self._tags
        macros = (tags[index : tag.block_end] for index, tag in enumerate(tags) if tag.keyword == "macro")
        return names_in({tag.code for macro in macros for tag in macro})

    def compile_all(self) -> None:
        if self._compiled is None:
            self._compile()
        for block in self._inner:
            block.compile_all()

    def text(self, variables: Variables) -> str:
        output: list[str] = []
        self.write(variables, output)
        reserve_text(sum(map(len, output)))
        return "".join(output)

    def write(self, variables: Variables, output: list[str]) -> None:
        parts, last_text, steps = self._compiled or self._compile()
        spend(steps)
        for before, position, evaluate, statement in parts:
            output.append(before)
            try:
                if evaluate is None:
                    statement(variables, output)
                elif type(value := evaluate(variables)) is str:
                    output.append(value)
                elif type(value) is int and -MAX_EXACT <= value <= MAX_EXACT:
                    output.append(f"{value}")
                else:
                    output.append(printed(value))
            except JinjaError as error:
                error.place(position)
                raise
        output.append(last_text)

    def _compile(self) -> tuple[list[_Part], str, int]:
        parts: list[_Part] = []
        inner: list[Block] = []
        text, steps = "", 2
        for tag, clauses in self._statements():
            text += tag.before
            if tag.keyword == COMMENT:
                continue
            blocks = [block for _, block in clauses]
            if tag.keyword == PRINT:
                evaluate, own_steps = within_tag(tag.position, compile_value, tag.code)
                statement = None
            elif tag.keyword == "if":
                evaluate, (statement, own_steps) = None, _choice(clauses)
            else:
                evaluate, (statement, own_steps) = None, within_tag(tag.position, compile_statement, tag.code, blocks)
            parts.append((text, tag.position, evaluate, statement))
            inner += blocks
            text, steps = "", steps + own_steps + _STEPS_PER_TAG
        self._inner, self._compiled = inner, (parts, text + self._tags[self._stop].before, steps)
        return self._compiled

    def _statements(self) -> Iterator[tuple[Tag, list[tuple[Tag, "Block"]]]]:
        """The first tag of each, and each of its tags that a block follows."""
        tags, index = self._tags, self._start
        while index < self._stop:
            first, clauses = tags[index], []
            while end := tags[index].block_end:
                clauses.append((tags[index], Block(tags, index + 1, end, self._whole)))
                index = end
            yield first, clauses
            index += 1


def _choice(clauses: Sequence[tuple[Tag, Block]]) -> tuple[Statement, int]:
    """An `if` statement, and the steps that its tests take."""
    branches, otherwise, steps = [], None, 0
    for tag, block in clauses:
        if tag.keyword == "else":
            otherwise = block
            continue
        start = len(tag.keyword)
        test, test_steps = within_tag(tag.position + start, compile_value, tag.code[start:])
        branches.append((tag.position, test, block))
        steps += test_steps + 1

    def choose(variables: Variables, output: list[str]) -> None:
        for position, test, block in branches:
            try:
                taken = test(variables)
            except JinjaError as error:
                error.place(position)
                raise
            if taken is True or (taken is not False and truthy(taken)):
                return block.write(variables, output)
        return otherwise.write(variables, output) if otherwise else None

    return choose, steps
