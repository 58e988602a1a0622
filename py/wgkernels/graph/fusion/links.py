"""A call that can be part of a chain, with those before it that it has absorbed."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from itertools import count
from operator import attrgetter

from wgkernels.graph.fusion.chain import Chain, Node
from wgkernels.graph.fusion.planning import plan_chain
from wgkernels.graph.fusion.reducing import SHORT_LINE, line_length
from wgkernels.graph.model import Buffer, Call, Value

_MOVERS = ("view", "place", "lookup", "reduce")
_serial_numbers = count()


class Link:
    """It refers only to earlier links. A cycle would keep a closed model's weights until Python collects it."""

    def __init__(self, call: Call, chain: Chain, sources: list[Link | None]) -> None:
        self.call, self.chain = call, chain
        (self.output,) = call.outputs
        self.order = next(_serial_numbers)
        self.sources = sources
        """The link that makes each input."""
        self.is_stored = False
        self.uses: set[Hashable] = set()
        self.moved = _moved_inputs(chain)
        """The places of the inputs that it reads at other positions than its own."""
        self.absorbed: dict[int, Link] = {}
        """The sources that it computes itself, by their place among its inputs."""
        self._within: set[Link] = set()
        """All that it absorbs, at any remove."""
        self._costs: dict[tuple[Hashable, ...], int] = {}
        """Of each member, once for each way of moves that leads to it: it is evaluated anew at each position."""
        self.reads: dict[tuple[Buffer, str], int] = {}
        """The buffers that its members load, with the dtype, and how often each had been written by then."""
        self.nodes = self.cost = self.bindings = 0
        """Of its members together."""
        self._loads = {node.detail for node in chain if node.kind == "load"}
        self._own_nodes = 0
        self._can_fail = any(node.kind == "apply" and node.detail.requirement for node in chain)

    @property
    def members(self) -> set[Link]:
        return {self, *self._within}

    def absorb(self, reads: Mapping[Buffer, int]) -> None:
        """Takes in each source that is not stored. `reads` is about its own inputs."""
        self.absorbed = {place: source for place, source in enumerate(self.sources) if source and not source.is_stored}
        self._within = {member for source in self.absorbed.values() for member in source.members}
        self.reads = {(value.buffer, value.spec.dtype): reads[value.buffer] for value in self._loaded()}
        for source in self.absorbed.values():
            self.reads |= source.reads
        reshapes = sum(not _fits(self.call.inputs[place], source) for place, source in self.absorbed.items())
        self._own_nodes = len(self.chain) - len(self._loads) + reshapes
        self._count_costs()
        self.nodes = sum(map(attrgetter("_own_nodes"), self.members))
        self.cost = sum(self._costs.values())
        self.bindings = len(self.reads) + 1 + any(map(attrgetter("_can_fail"), self.members))

    def _count_costs(self) -> None:
        self._costs = {(self.order,): sum(node.kind in ("apply", "place", "reduce") for node in self.chain)}
        for place, source in self.absorbed.items():
            move = ((self.order, place),) if place in self.moved else ()
            self._costs |= {move + way: cost for way, cost in source._costs.items() if cost}
        if self.chain[-1].kind == "reduce" and (length := line_length(self.chain, self.chain[-1])) <= SHORT_LINE:
            self._costs[self.order,] += (length - 1) * sum(self._costs.values())

    def inputs(self) -> Iterator[Value]:
        return (value for member in self.members for value in member._loaded())

    def _loaded(self) -> list[Value]:
        return [self.call.inputs[place] for place in self._loads if place not in self.absorbed]


def joined(link: Link) -> Call:
    """One call that does the work of all of its members, under the name of the first."""
    nodes: list[Node] = []
    inputs: dict[tuple[Buffer, str], tuple[int, Value]] = {}
    results: dict[Link, int] = {}
    members = sorted(link.members, key=attrgetter("order"))
    for member in members:
        numbers: list[int] = []
        for node in member.chain:
            if node.kind != "load":
                node = node._replace(operands=tuple(numbers[operand] for operand in node.operands))
            elif source := member.absorbed.get(node.detail):
                if _fits(member.call.inputs[node.detail], source):
                    numbers.append(results[source])
                    continue
                node = Node("reshape", node.shape, node.dtype, (results[source],))
            else:
                value = member.call.inputs[node.detail]
                place, _ = inputs.setdefault((value.buffer, node.dtype), (len(inputs), value))
                node = node._replace(detail=place)
            numbers.append(len(nodes))
            nodes.append(node)
        results[member] = numbers[-1]
    first = members[0].call
    return Call(
        plan_chain, tuple(nodes), [value for _, value in inputs.values()], [link.output], first.name, first.op_id
    )


def _moved_inputs(chain: Chain) -> set[int]:
    moved: set[int] = set()
    for number, node in reversed(list(enumerate(chain))):
        moved.update(node.operands if number in moved else node.operands[: node.kind in _MOVERS])
    return {chain[number].detail for number in moved if chain[number].kind == "load"}


def _fits(value: Value, source: Link) -> bool:
    """By identity, since comparing traced sizes would leave a guard. A needless reshape costs nothing."""
    return value.spec is source.output.spec and len(value.shape) == len(source.chain[-1].shape)
