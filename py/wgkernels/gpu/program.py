"""Planned passes as GPU objects, ready to be bound to buffers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from wgkernels.browser.platform import JsObject
from wgkernels.gpu.faults import Reach
from wgkernels.gpu.origin import Origin
from wgkernels.gpu.storage import Storage
from wgkernels.plan.model import FaultLog


class Pipeline(NamedTuple):
    handle: JsObject
    origin: Origin


class Program(NamedTuple):
    handle: JsObject
    passes: tuple[tuple[str, str], ...]
    """Of each, the kernel's label and its own name."""
    slots: tuple[int, ...]
    """The plan's operands that it binds."""
    written: tuple[int, ...]
    """Indices into `slots`."""
    load: int
    pipelines: tuple[Pipeline, ...]
    keeps: object
    """The storage that it binds besides its slots, such as its uniforms, which must live as long as it does."""
    stand_ins: Sequence[Storage] = ()
    """The zeros that it binds in place of empty operands, since WebGPU binds nothing empty."""
    logs: Sequence[FaultLog] = ()
    """Of its passes that can report a fault."""
    reaches: Sequence[Reach] = ()
    """Empty if each result depends on every slot, and on no log."""
