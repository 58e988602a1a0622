"""Two ways for one variant to serve every set of optional ports, though a pass binds a fixed list of buffers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from kernels.compose.expressions import Expression
from kernels.compose.passes import Field, Pass, Step, Storage, Uniform, only_if, threads, u32


def branches(conditions: Sequence[str], build: Callable[..., Step | None]) -> list[Step]:
    """Runs `build(*outcomes)`, which takes a bool for each condition, and gives None where nothing is to run."""
    if not conditions:
        return [step] if (step := build()) else []
    first, *rest = conditions
    sides = {first: branches(rest, partial(build, True)), f"not ({first})": branches(rest, partial(build, False))}
    return [only_if(condition, *steps) for condition, steps in sides.items() if steps]


def for_each_of(port: str, name: str, statement: Expression, *bindings: Storage, fields: Sequence[Field] = ()) -> Step:
    """If the port is there, runs a WGSL statement for each `i` of its elements.

    This copies a small input to scratch, which later passes bind whether it is empty or not. For a constant, the
    runtime does that only once.
    """
    count = f"numel(shapes.{port})"
    step = Pass(
        name=name,
        shader="for-each.wgsl.jinja",
        derive={"statement": statement},
        bindings=[*bindings, Uniform([*u32(count=count), *fields])],
        dispatch=threads(count, 256),
    )
    return only_if(f"present.{port}", step)
