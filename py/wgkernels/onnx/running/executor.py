"""Runs a graph in stages, with a readback between two of them wherever a shape follows from what the GPU computes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from wgkernels.onnx.model.graph import CONTROL, Node, needed_for
from wgkernels.onnx.nodes.folding import MEASURES
from wgkernels.onnx.nodes.placement import Placement
from wgkernels.onnx.running.containers import ContainerStage
from wgkernels.onnx.running.control import BRANCHING_STAGES
from wgkernels.onnx.running.lowering import run_on_host
from wgkernels.onnx.running.run import Model, Run, Scope, Stage
from wgkernels.onnx.running.segment import Segment

_ARITHMETIC, _SEGMENT, _CONTROL = _KINDS = range(3)


class Executor:
    def __init__(self, model: Model, nodes: Sequence[Node], outputs: Collection[str]) -> None:
        self.reads = set(outputs)
        """All the values that it needs."""
        self._stages: list[tuple[Stage, set[str]]] = []
        """Each with the values that nothing reads after it."""
        for kind, group in reversed(list(_in_stages(needed_for(outputs, nodes), model.placement))):
            stage = _stage(model, kind, group, self.reads)
            read = {name for node in group for name in node.reads()}
            self._stages.append((stage, read - self.reads))
            self.reads |= read
        self._stages.reverse()

    async def run(self, run: Run, scope: Scope) -> None:
        """Leaves the outputs in the scope."""
        for stage, expiring in self._stages:
            await stage.run(run, scope)
            if stage is not self._stages[-1][0]:
                scope.drop(expiring)


class _Arithmetic:
    """Nodes that make sizes of feeds or of what was read back. A program is given the sizes, and not, say, a mask."""

    def __init__(self, nodes: Sequence[Node], placement: Placement) -> None:
        self._nodes = nodes
        made = {name for node in nodes for name in node.outputs}
        self._inputs = [name for node in nodes for name, _ in placement.reads(node) if name not in made]

    async def run(self, run: Run, scope: Scope) -> None:
        values = dict(zip(self._inputs, await run.on_host(scope, self._inputs), strict=True))
        for node in self._nodes:
            results = run_on_host(node, [values.get(name) for name in node.inputs])
            values |= results
            scope.host |= results


def _stage(model: Model, kind: int, nodes: Sequence[Node], wanted: Collection[str]) -> Stage:
    if kind == _ARITHMETIC:
        return _Arithmetic(nodes, model.placement)
    if kind == _SEGMENT:
        return Segment(model, nodes, wanted)
    (node,) = nodes
    return BRANCHING_STAGES[node.op_id](model, node, Executor) if node.graphs else ContainerStage(model, node)


def _in_stages(nodes: Sequence[Node], placement: Placement) -> Iterator[tuple[int, list[Node]]]:
    """Each node goes as early as it can. The kinds of stage take turns, and a control node is a stage by itself."""
    stages: defaultdict[int, list[Node]] = defaultdict(list)
    ready: dict[tuple[str, bool], int] = {}
    for node in nodes:
        reads, on_host = list(placement.reads(node)), node in placement.on_host
        stage = max([ready.get(read, 0) for read in reads], default=0)
        if node.op_id in CONTROL:
            stage += (_CONTROL - stage) % len(_KINDS)
        elif not on_host or node.op_id in MEASURES or not all(is_host_read for _, is_host_read in reads):
            stage += (_SEGMENT - stage) % len(_KINDS)
        elif stage % len(_KINDS) == _CONTROL:
            stage += 1
        stages[stage].append(node)
        for name in node.outputs:
            ready[name, False], ready[name, True] = stage, stage if on_host else stage + 1
    for stage, group in sorted(stages.items()):
        kind = stage % len(_KINDS)
        yield from [(kind, [node]) for node in group] if kind == _CONTROL else [(kind, group)]
