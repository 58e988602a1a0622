"""Passes as GPU objects. Each dispatch gives a routine its buffers and its numbers, so one serves many shapes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from wgkernels.browser.platform import JsObject
from wgkernels.gpu.faults import Reach
from wgkernels.gpu.origin import SOUND, Origin
from wgkernels.gpu.storage import Storage
from wgkernels.plan.model import BoundBuffer, FaultLog, PlannedPass, Uniform
from wgkernels.tracing import Number, Packed


class Pipeline(NamedTuple):
    handle: JsObject
    origin: Origin


class Routine(NamedTuple):
    handle: JsObject
    passes: tuple[tuple[str, str], ...]
    """Of each, the kernel's label and its own name."""
    slots: tuple[int, ...]
    """The plan's operands that it binds."""
    written: tuple[int, ...]
    """Indices into `slots`."""
    pipelines: tuple[Pipeline, ...] = ()
    keeps: object = None
    """The storage that it binds besides its slots, which must live as long as it does."""
    stand_ins: Sequence[Storage] = ()
    """The zeros that it binds in place of empty operands, since WebGPU binds nothing empty."""
    logs: Sequence[FaultLog] = ()
    """Of its passes that can report a fault."""
    reaches: Sequence[Reach] = ()
    """Empty if each result depends on every slot, and on no log."""
    origin: Origin = SOUND
    """Of what it keeps."""


def numbers_of(passes: Sequence[PlannedPass]) -> Packed:
    """As encoder.js reads them: for each pass its workgroups, and then each buffer's length or uniform's words."""
    layout, values = "", list[Number]()
    for step in passes:
        layout += "III"
        values += step.dispatch
        for bound in step.bindings:
            if isinstance(bound, BoundBuffer):
                layout += "I"
                values.append(bound.nbytes // 4)
            elif isinstance(bound, Uniform):
                layout += bound.layout
                values += bound.values
    return Packed(layout, tuple(values))


def load_of(passes: Sequence[PlannedPass]) -> int:
    return len(passes) + sum(buffer.nbytes for step in passes for buffer in step.buffers) // 2**20
