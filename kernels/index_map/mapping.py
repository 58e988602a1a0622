"""The variant that all of these operators share: a thread works out a few units of the output, and stores them."""

from __future__ import annotations

from collections.abc import Sequence

from kernels.compose import (
    Binding,
    Condition,
    Derive,
    Field,
    Pass,
    Step,
    Storage,
    Uniform,
    Variant,
    fault_log,
    merged,
    read,
    u32,
    workgroups,
    write,
)
from kernels.compose.units import ELEMENT_BITS

WHOLE_RUNS = "run % perVector == 0"
"""For an operator that moves runs of `run` elements."""


def faults(message: str) -> Storage:
    return write(fault_log(message), element="atomic<i32>")


def params(fields: Sequence[Field]) -> Uniform:
    return Uniform([*u32("units"), *fields])


def index_map(
    variant_id: str,
    *,
    shader: str,
    source: str | None,
    sink: str = "output",
    operands: Sequence[Binding] = (),
    fields: Sequence[Field],
    in_vectors: str = "false",
    when: Sequence[Condition] = (),
    derive: Derive | None = None,
    preparation: Sequence[Step] = (),
) -> Variant:
    """Fills the port `sink`, whose shape is the derive `outputShape`, by the function `moved` of `shader`.

    A unit is 16 bytes where `in_vectors` holds, and else one element. It has `lanes` elements and the WGSL type `unit`.
    The template sees the port `source`, if any, as units, the further `operands`, and `fields` in `params`.
    """
    units = {
        "lanes": f"perVector if {in_vectors} else 1",
        "unit": "'vec4u' if lanes > 1 else element",
        "units": "numel(outputShape) // lanes",
        "items": "2 if lanes > 1 else 4",
    }
    move = Pass(
        name="move",
        shader=f"index_map/{shader}.wgsl.jinja",
        bindings=[
            *([read(source, "source", element="$unit")] if source else []),
            *operands,
            write(sink, "sink", element="$unit"),
            params(fields),
        ],
        dispatch=workgroups("ceilDiv(units, 256 * items)"),
    )
    return Variant(variant_id, when=when, derive=merged(ELEMENT_BITS, units, derive or {}), steps=[*preparation, move])
