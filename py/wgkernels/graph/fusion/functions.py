"""Declares formulas as WGSL functions, with those of their libraries that they call."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache

from wgkernels.graph.fusion.chain import Formula
from wgkernels.graph.fusion.elements import ROUND_TO_FLOAT16, value_type, wrapped
from wgkernels.graph.fusion.shader import Shader

_WORD = re.compile(r"\b(?:(\w+)(?=\()|Value\b|Result\b)")
_DECLARED = re.compile(r"^fn (\w+)", re.MULTILINE)
_COMMENT = re.compile(r"^ *//.*\n| *//.*", re.MULTILINE)

_FAULTS = """\
var<private> noted_fault: vec3i;

fn report_fault() {
  if (noted_fault.x != 0 && atomicExchange(&faults[3], 1) == 0) {
    atomicStore(&faults[0], noted_fault.x);
    atomicStore(&faults[1], noted_fault.y);
    atomicStore(&faults[2], noted_fault.z);
  }
}"""


class Functions:
    def __init__(self, shader: Shader) -> None:
        self._declarations = shader.declarations
        self._names: dict[str, str] = {}
        self.faults: list[str] = []
        """The messages of the requirements so far."""

    def declare(self, formula: Formula, operands: Sequence[str], result: str) -> str:
        """The name of a function of the operands, which have these dtypes, and then of the parameters."""
        arguments = [f"{name}: {value_type(dtype)}" for name, dtype in zip(formula.operands, operands, strict=True)]
        arguments += [f"params_{name}: f32" for name, _ in formula.parameters]
        lines = [f"let result: Result = {formula.text.replace('params.', 'params_')};"]
        if formula.requirement:
            holds, value, limit, message = formula.requirement
            if message not in self.faults:
                self.faults.append(message)
            fault = f"vec3({self.faults.index(message) + 1}, i32({value}), i32({limit}))"
            lines.append(f"noted_fault = select({fault}, noted_fault, {holds});")
            self._declarations["report_fault"] = _FAULTS
        if result == "float16" and formula.rounds:
            self._declarations["round_to_float16"] = ROUND_TO_FLOAT16
            lines.append("return round_to_float16(result);")
        else:
            lines.append(f"return {wrapped('result', result)};")
        source = "\n  ".join([f"({', '.join(arguments)}) -> Result {{", *lines]) + "\n}"
        text, called = _linked(source, formula.library, value_type(formula.value), value_type(result))
        self._declarations |= called
        name = self._names.setdefault(text, f"formula{len(self._names)}")
        self._declarations[name] = f"fn {name}{text}"
        return name


@lru_cache(maxsize=1024)
def _linked(source: str, texts: tuple[str, ...], value: str, result: str) -> tuple[str, Mapping[str, str]]:
    """The source and all that it calls. Libraries for different types share names, so each gets a suffix."""
    library = {name: function for text in texts for name, function in _functions_in(text).items()}
    suffix = "" if value in ("f32", "vec2f") else f"_{value}"
    called: dict[str, str] = {}

    def renamed(match: re.Match[str]) -> str:
        word = match[0]
        if word not in library:
            return {"Value": value, "Result": result}.get(word, word)
        if word + suffix not in called:
            called[word + suffix] = ""
            called[word + suffix] = _WORD.sub(renamed, library[word])
        return word + suffix

    return _WORD.sub(renamed, source), called


@cache
def _functions_in(text: str) -> Mapping[str, str]:
    pieces = _COMMENT.sub("", text).split("\n\n")
    return {declared[1]: piece.strip() for piece in pieces if (declared := _DECLARED.search(piece))}
