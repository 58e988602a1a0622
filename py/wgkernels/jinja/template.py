"""One template of a package."""

import re
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from wgkernels.jinja.errors import JinjaError, LimitError, RaisedError
from wgkernels.jinja.functions import TEMPLATE_FUNCTIONS, bind_f16_ok
from wgkernels.jinja.includes import Source
from wgkernels.jinja.limits import spend, within_limits
from wgkernels.jinja.values import UNDEFINED, Scope, Value

if TYPE_CHECKING:
    from wgkernels.jinja.block import Block

# The indent before a block or comment, the newline after one, and the last newline. As in JavaScript's Jinja, they
# go before anything is parsed, so even from inside a string.
_TRIMMED = re.compile(
    r"""[ \t\n]  # Starting so makes the search three times as fast.
        (?: (?<=[ \t]) (?<![^\n\r\u2028\u2029].) [ \t]* (?=\{[#%-])
          | (?<=[#%-]\}\n)
          | (?<=\n) \Z )""",
    re.VERBOSE,
)


class _Compiled(NamedTuple):
    block: "Block"
    scope_names: frozenset[str]
    functions: dict[str, Value]


class Template:
    """The template at a path among a package's files. Each part is parsed when it is first rendered."""

    def __init__(self, path: str, files: Mapping[str, str]) -> None:
        self.path = path
        self._package_files = files

    def __repr__(self) -> str:
        return f"Template({self.path!r})"

    @property
    def files(self) -> tuple[str, ...]:
        """Its own path, then those of all that it includes."""
        return self._source.paths

    @property
    def names(self) -> frozenset[str]:
        """All the names that rendering can read from the scope, and perhaps some more."""
        return self._compiled.scope_names

    def check(self) -> None:
        """Parse all of it, to find the faults in parts that a render may not reach."""
        block = self._compiled.block
        try:
            within_limits(block.compile_all)
        except JinjaError as error:
            raise self._located(error) from None

    def render(self, scope: Scope) -> str:
        compiled = self._compiled
        try:
            return within_limits(_render, compiled, scope)
        except JinjaError as error:
            raise self._located(error) from None

    @cached_property
    def _source(self) -> Source:
        return Source(self.path, self._package_files)

    @cached_property
    def _compiled(self) -> _Compiled:
        text = _TRIMMED.sub("", self._source.text)
        try:
            return within_limits(_compile, text)
        except JinjaError as error:
            raise self._located(error) from None

    def _located(self, error: JinjaError) -> JinjaError:
        kind = type(error) if isinstance(error, (LimitError, RaisedError)) else JinjaError
        if error.position is None:
            return kind(f"{self.path}:1: {error}")
        position = error.position
        for trimmed in _TRIMMED.finditer(self._source.text):
            if trimmed.start() > position:
                break
            position += len(trimmed[0])
        last = max(len(self._source.text) - 1, 0)
        return kind(f"{self._source.locate(min(position, last))}: {error}")


@lru_cache(maxsize=32)  # The members of a family of operators have the same templates.
def _compile(text: str) -> _Compiled:
    from wgkernels.jinja.block import Block  # Imports Jinja2, which is slow to load.

    block = Block.of_template(text)
    names = block.names | {"device"} if "f16Ok" in block.names else block.names
    functions = {name: TEMPLATE_FUNCTIONS[name] for name in names & TEMPLATE_FUNCTIONS.keys()}
    return _Compiled(block, frozenset(names - functions.keys() - {"f16Ok"}), functions)


def _render(compiled: _Compiled, scope: Scope) -> str:
    spend(len(compiled.scope_names))
    variables = {name: scope.get(name, UNDEFINED) for name in compiled.scope_names}
    return compiled.block.text({**variables, **compiled.functions, "f16Ok": bind_f16_ok(scope)})
