"""Decides which results go to memory, and which are computed again by the calls that read them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Sequence

from wgkernels.graph.fusion.links import Link, joined
from wgkernels.graph.fusion.operators import Translator
from wgkernels.graph.fusion.planning import LARGE, plan_chain
from wgkernels.graph.fusion.reducing import is_long_reduction
from wgkernels.graph.model import Buffer, Call
from wgkernels.plan.device_info import DeviceInfo
from wgkernels.steps import Steps, for_each

MAX_NODES = 160
"""Of one chain, apart from its loads. It bounds the time to compile a shader."""

_MAX_COST = 512  # Formulas that a thread evaluates for one element.
_CHEAP = 4  # Up to this cost, computing a result again for each reader is quicker than a round trip through memory.
_COSTLY = 32  # Above this, a result is stored before it is broadcast.
_EXPANSION = 4  # A result has expanded if it is this many times as large as what it is computed from.
_HUGE = 16 * LARGE  # From here on, a call that joins no other does best with the tuned shaders of its own package.


def fuse(calls: Sequence[Call], kept: Collection[Buffer], info: DeviceInfo) -> Steps[list[Call]]:
    """Calls that leave the same values in the buffers that are `kept`."""
    grouping = _Grouping(calls, kept, info)
    yield from for_each(calls, grouping.connect)
    yield from for_each(reversed(grouping.links.values()), grouping.note_uses)
    yield from for_each(calls, grouping.absorb_sources)
    yield from for_each(calls, grouping.emit)
    return grouping.fused


class _Grouping:
    """Each public method is one sweep's work on one call."""

    def __init__(self, calls: Sequence[Call], kept: Collection[Buffer], info: DeviceInfo) -> None:
        self.links: dict[Call, Link] = {}
        self.fused: list[Call] = []
        self._kept = kept
        self._translator = Translator(info)
        self._most_bindings = info.limits["maxStorageBuffersPerShaderStage"]
        self._writers = Counter(value.buffer for call in calls for value in call.outputs)
        self._producers: dict[Buffer, Link] = {}
        self._writes_so_far: Counter[Buffer] = Counter()

    def connect(self, call: Call) -> None:
        sources = [self._producers.get(value.buffer) for value in call.inputs]
        chain = call.description if call.planner is plan_chain else self._translator.chain(call)
        for place, (value, source) in enumerate(zip(call.inputs, sources, strict=True)):
            if source and (chain is None or value.spec.dtype != source.output.spec.dtype):
                source.is_stored, sources[place] = True, None
        if chain is not None:
            link = self.links[call] = Link(call, chain, sources)
            buffer = link.output.buffer
            is_only_ours = self._writers[buffer] == 1 and buffer not in self._kept and not buffer.is_constant
            link.is_stored = not is_only_ours or is_long_reduction(chain)
            self._producers[buffer] = link

    def note_uses(self, link: Link) -> None:
        """Readers that want the same element in the same shader are one use, as in `x * sigmoid(x)`."""
        use: Hashable = link.order if link.is_stored or len(link.uses) != 1 else next(iter(link.uses))
        for place, source in enumerate(link.sources):
            if source:
                source.uses.add((link.order, place) if place in link.moved else use)

    def absorb_sources(self, call: Call) -> None:
        reads = {value.buffer: self._writes_so_far[value.buffer] for value in call.inputs}
        self._writes_so_far.update(value.buffer for value in call.outputs)
        link = self.links.get(call)
        if link is None:
            return
        for source in link.sources:
            if source and not source.is_stored:
                source.is_stored = self._is_outdated(source) or _is_costly_to_repeat(source, link)
        link.absorb(reads)
        while link.absorbed and (
            link.nodes > MAX_NODES or link.cost > _MAX_COST or link.bindings > self._most_bindings
        ):
            max(link.absorbed.values(), key=lambda source: (source.bindings, source.nodes)).is_stored = True
            link.absorb(reads)
        if len(link.uses) > 1 and link.cost > _CHEAP and not _has_expanded(link):
            link.is_stored = True

    def emit(self, call: Call) -> None:
        link = self.links.get(call)
        if link is None or (link.is_stored and not link.absorbed and link.output.spec.size >= _HUGE):
            self.fused.append(call)
        elif link.is_stored:
            self.fused.append(joined(link))

    def _is_outdated(self, source: Link) -> bool:
        """Whether what it reads has been written since, or is about to be."""
        return any(self._writes_so_far[buffer] != writes for (buffer, _), writes in source.reads.items())


def _is_costly_to_repeat(source: Link, reader: Link) -> bool:
    if source.cost <= _COSTLY or _has_expanded(source):
        return False
    return any(value.spec.size > _EXPANSION * source.output.spec.size for value in (reader.output, *reader.call.inputs))


def _has_expanded(link: Link) -> bool:
    """Such as the differences of all pairs of points, which may not even fit in memory."""
    size = link.output.spec.size
    return size >= LARGE and all(size > _EXPANSION * value.spec.size for value in link.inputs())
