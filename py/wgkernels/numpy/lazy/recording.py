"""Adds to pending expressions, and cuts those of a loop at the same place in each turn, so that one program serves."""

from __future__ import annotations

import sys
from types import CodeType, FrameType
from weakref import ref

from wgkernels.gpu.runtime import Runtime
from wgkernels.numpy.lazy.dropped import dropped_bytes, note_captured
from wgkernels.numpy.lazy.evaluation import evaluate, waiting
from wgkernels.numpy.lazy.model import Lazy, Step

DEEP = 64
"""A chain is cut between this depth and twice as much."""

_MOST_WAITING = 32
_MOST_SITES = 1024
_LARGE_BYTES = 256 << 10  # The limit on depth is enough for smaller sources.
_MOST_DROPPED_BYTES = 32 << 20
_WATCHED_OPERATIONS = 256
_PACKAGES = frozenset({"wgkernels.numpy", "wgkernels.numpy.lazy"})

_bits: dict[tuple[int, int], tuple[int, CodeType]] = {}
_latest_site = 0
_loop_sites = _cut_sites = 0
_due: tuple[ref[Lazy], Runtime] | None = None

_watched: list[ref[Lazy]] = []
"""What was recorded soon after a large source arrived, and so may hold on to it."""
_left_to_watch = _arrived_bytes = 0
_considered_depth = DEEP
"""0 while operations are watched, which spares `record` a test."""


def record(step: Step, operands: tuple[Lazy, ...], numbers: tuple[int, ...] = ()) -> Lazy:
    if _due is not None:  # One operation late, when the temporaries of that one are gone.
        _cut()
    depth = sites = 0
    for operand in operands:
        sites |= operand.sites
        if operand.depth > depth:
            depth = operand.depth
    lazy = Lazy()
    lazy.step = step
    lazy.type = type = step.type
    lazy.operands = operands
    lazy.numbers = numbers
    lazy.storage = None
    lazy.depth = depth + 1
    lazy.sites = sites
    runtime = type.runtime
    lazy.capture = runtime.captures
    if runtime.recording is not None:
        note_captured(runtime.recording, lazy)
    if depth >= _considered_depth or not step.is_elementwise:
        _consider_cutting(lazy)
    return lazy


def admit_source(runtime: Runtime, nbytes: int) -> None:
    """Comes before an upload or a tensor becomes a leaf, and computes what holds on to too many earlier ones."""
    global _arrived_bytes, _considered_depth, _left_to_watch
    if nbytes < _LARGE_BYTES or runtime.recording is not None:
        return
    if _arrived_bytes >= 2 * _MOST_DROPPED_BYTES:
        if dropped_bytes(_watched) >= _MOST_DROPPED_BYTES:
            waiting.extend(_watched)
            evaluate(runtime, ())
        _watched.clear()
        _arrived_bytes = 0
    _arrived_bytes += nbytes
    _considered_depth, _left_to_watch = 0, _WATCHED_OPERATIONS


def _consider_cutting(lazy: Lazy) -> None:
    """A value that comes back to the code that moved or reduced one of its sources has been once round a loop.

    Elementwise turns fuse with each other, so those go on until the chain is deep.
    """
    global _considered_depth, _cut_sites, _due, _latest_site, _left_to_watch, _loop_sites
    if not lazy.type.size:
        lazy.settle(None)
        return
    if _left_to_watch:
        _watched.append(ref(lazy))
        _left_to_watch -= 1
        _considered_depth = 0 if _left_to_watch else DEEP
        if lazy.step.is_elementwise and lazy.depth <= DEEP:
            return
    site, is_due = _caller(), False
    if not lazy.step.is_elementwise:
        if lazy.sites & site and site != _latest_site:  # One call of ours may take many steps.
            if not _loop_sites & site:
                _refresh(lazy, set())
            is_due = bool(lazy.sites & site)
            _loop_sites |= lazy.sites & site
        lazy.sites |= site
        lazy.site = _latest_site = site
    if lazy.depth > DEEP:
        limit = DEEP if _cut_sites & site else 2 * DEEP
        if lazy.depth == DEEP + 1 or lazy.depth > limit:
            _refresh(lazy, set())
        if lazy.depth > limit:
            _cut_sites |= site
            is_due = True
    if is_due or lazy.step.shrinks:
        waiting.append(ref(lazy))
        if is_due or len(waiting) >= _MOST_WAITING:
            _due = waiting[-1], lazy.type.runtime


def _cut() -> None:
    global _due
    assert _due is not None
    (reference, runtime), _due = _due, None
    evaluate(runtime, ())
    if lazy := reference():
        _refresh(lazy, set())


def _refresh(lazy: Lazy, seen: set[Lazy]) -> None:
    """Its depth and its sites still count any sources that have been computed since."""
    if lazy.operands and lazy not in seen:
        seen.add(lazy)
        depth, sites = 0, getattr(lazy, "site", 0)
        for operand in lazy.operands:
            _refresh(operand, seen)
            depth, sites = max(depth, operand.depth), sites | operand.sites
        lazy.depth, lazy.sites = depth + 1, sites


def _caller() -> int:
    """The bit of the instruction that called into this package."""
    global _loop_sites, _cut_sites
    frame: FrameType = sys._getframe(3)
    while frame.f_globals.get("__package__") in _PACKAGES and frame.f_back:
        frame = frame.f_back
    code = frame.f_code
    site = (id(code), frame.f_lasti)
    if site not in _bits:
        if len(_bits) == _MOST_SITES:
            _bits.clear()
            _loop_sites = _cut_sites = 0
        _bits[site] = (1 << len(_bits), code)  # Holding the code keeps its id its own.
    return _bits[site][0]
