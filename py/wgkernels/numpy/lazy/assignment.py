"""The value that an array has after some of its elements are assigned to."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

from wgkernels.graph.builder import Builder
from wgkernels.graph.fusion.chain import Node
from wgkernels.graph.fusion.planning import plan_chain
from wgkernels.graph.model import Value
from wgkernels.numpy.lazy.chains import chain_emitter, chain_step, loads, require_indexable, require_room
from wgkernels.numpy.lazy.model import ArrayType, Emit, Lazy, Step, remembered
from wgkernels.numpy.lazy.recording import record
from wgkernels.numpy.lazy.views import Mapping, Route, broadcast
from wgkernels.tracing import Number


def assigned(old: Lazy, route: Route, values: Lazy) -> Lazy:
    """`values` has the dtype of `old`, and broadcasts to the view at the end of the route, which is not empty."""
    mappings, starts = zip(*route, strict=True)
    return record(_assignment_step(values.type, *mappings), (old, values), sum(starts, ()))


def scattered(old: Lazy, indices: Lazy, values: Lazy, atomic: str | None = None) -> Lazy:
    """With `values` at row-major indices. Where one comes twice, either value may win, unless `atomic` joins them."""
    return record(_scatter_step(old.type, values.type, indices.type, atomic), (old, values, indices))


@remembered
def _assignment_step(values: ArrayType, *mappings: Mapping) -> Step:
    old, view = mappings[0].source, mappings[-1].type

    def store(numbers: Sequence[Number]) -> list[Node]:
        require_indexable(old.size)
        nodes, starts = [Node("count", old.shape, "uint32")], iter(numbers)
        for each in mappings:
            nodes.append(each.node(len(nodes), "uint32", list(islice(starts, each.step.numbers))))
        return [*loads([values]), *nodes, Node("store", old.shape, old.dtype, (0, len(nodes)))]

    def in_place(builder: Builder, inputs: list[Value], numbers: Sequence[Number]) -> Value:
        return builder.add(plan_chain, tuple(store(numbers)), inputs[1:], inputs[:1], "assign")[0]

    count = sum(each.step.numbers for each in mappings)
    if len(mappings) == 1 and _is_box(mappings[0]):
        step = _box_step(values, mappings[0])
    else:
        require_room(old)
        step = Step(old, [old, values], _after_copying(old, in_place), "stored", numbers=count)
    if step.role == "stored" or 2 * view.size <= old.size:
        step.emit_in_place = in_place
    return step


def _is_box(mapping: Mapping) -> bool:
    if mapping.walks is None:
        return False
    alongs = [along for along, _, _ in mapping.walks if along is not None]
    return alongs == sorted(set(alongs)) and all(step == 1 for along, _, step in mapping.walks if along is not None)


def _box_step(values: ArrayType, mapping: Mapping) -> Step:
    """Each element chooses between the old and the new, so it fuses with both and may read what it replaces."""
    old, view, walks = mapping.source, mapping.type, mapping.walks or ()
    box = tuple(1 if along is None else view.shape[along] for along, _, _ in walks)
    stretching, zeros = broadcast(values, view.shape)

    def nodes(starts: Sequence[Number]) -> list[Node]:
        corner = tuple(None if size == whole else at for at, size, whole in zip(starts, box, old.shape, strict=True))
        return [
            stretching.node(1, old.dtype, zeros),
            Node("reshape", box, old.dtype, (1 if values.shape == view.shape else 2,)),
            Node("place", old.shape, old.dtype, (3, 0), corner),
        ]

    return chain_step("assign", old, [old, values], nodes, "fusable", numbers=len(walks))


@remembered
def _scatter_step(old: ArrayType, values: ArrayType, indices: ArrayType, atomic: str | None) -> Step:
    require_room(old)
    require_indexable(indices.size)
    chain = (*loads([values, indices]), Node("store", old.shape, old.dtype, (0, 1), atomic))

    def in_place(builder: Builder, inputs: list[Value], _numbers: Sequence[Number]) -> Value:
        return builder.add(plan_chain, chain, inputs[1:], inputs[:1], "scatter")[0]

    step = Step(old, [old, values, indices], _after_copying(old, in_place), "stored")
    step.emit_in_place = in_place
    return step


def _after_copying(old: ArrayType, in_place: Emit) -> Emit:
    copy = chain_emitter("copy", old, [old], lambda _: [Node("reshape", old.shape, old.dtype, (0,))])
    return lambda builder, inputs, numbers: in_place(builder, [copy(builder, inputs[:1], ()), *inputs[1:]], numbers)
