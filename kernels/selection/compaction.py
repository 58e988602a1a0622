"""Stream compaction: lists the candidates that an operator picks, in order, and counts them.

No plan can know that count. So each result has the largest size that it could have, and is zero past the count.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from kernels.compose import (
    Binding,
    Derive,
    Field,
    Pass,
    Port,
    Scratch,
    Uniform,
    grid,
    read,
    threads,
    u32,
    write,
)

COUNT = {"count": Port("int32", shape=[], description="How many were found.")}

_PICKED = Scratch("picked", "uint32", "candidates")
_MARKS = Scratch("marks", "uint32", "words")
_TOTALS = Scratch("totals", "uint32", "sections", zeroed=True)

SECTIONS: Derive = {
    "words": "ceilDiv(candidates, 32)",
    "sectionWords": "256 * max(ceilDiv(words, 256 * 256), 1)",
    "sections": "ceilDiv(words, sectionWords)",
}
"""Follows the operator's `candidates`, their number. Each has a bit, and at most 256 workgroups share those words."""


def counted(**axes: int | str) -> Mapping[str, object]:
    """For a manifest's `onnx`: the axis of each output that a model cuts to `count`.

    A name is that of the attribute that gives the axis. If a call leaves it out, the axis is 0.
    """
    return {"counted": {"count": "count", "axes": axes}}


def compaction(shader: str, operands: Sequence[Binding], fields: Sequence[Field] = ()) -> list[Pass]:
    """`shader` defines `is_picked` for mark.wgsl.jinja. It sees `operands`, and `fields` in `params`."""
    mark = Pass(
        name="mark",
        shader=f"selection/{shader}.wgsl.jinja",
        bindings=[
            *operands,
            write(_MARKS),
            write(_TOTALS, element="atomic<u32>"),
            Uniform([*u32("candidates", "words", "sectionWords"), *fields]),
        ],
        dispatch=threads("words", 256),
    )
    list_marked = Pass(
        name="list",
        shader="selection/list-marked.wgsl.jinja",
        bindings=[
            read(_MARKS),
            read(_TOTALS),
            write(_PICKED),
            write("count"),
            Uniform(u32("words", "sectionWords", "sections")),
        ],
        dispatch=grid("sections"),
    )
    return [mark, list_marked]


def fill(
    output: str,
    shader: str,
    operands: Sequence[Binding] = (),
    fields: Sequence[Field] = (),
    *,
    unit: str = "'vec2u'",
    derive: Derive | None = None,
) -> Pass:
    """Writes a port, element by element, by the function `moved` of `shader`, which sees `picked` and `count` too."""
    return Pass(
        name=f"write {output}",
        shader=f"selection/{shader}.wgsl.jinja",
        derive={"unit": unit, "units": f"numel(shapes.{output})", "items": 1, **(derive or {})},
        bindings=[
            *operands,
            read(_PICKED),
            read("count"),
            write(output, "sink", element="$unit"),
            Uniform([*u32("units", "candidates"), *fields]),
        ],
        dispatch=threads("units", 256),
    )
