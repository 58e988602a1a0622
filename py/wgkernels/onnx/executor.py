"""Runs a graph in stages, with a readback between two of them wherever a shape follows from what the GPU computes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Protocol

from wgkernels.onnx.folding import MEASURES
from wgkernels.onnx.graph import Node, needed_for
from wgkernels.onnx.lowering import run_on_host
from wgkernels.onnx.placement import Placement
from wgkernels.onnx.run import Model, Run, Scope
from wgkernels.onnx.segment import Segment


class Stage(Protocol):
    async def run(self, run: Run, scope: Scope) -> None: ...


class Executor:
    def __init__(self, model: Model, nodes: Sequence[Node], outputs: Collection[str]) -> None:
        self.reads = set(outputs)
        """All the values that it needs."""
        self._stages: list[tuple[Stage, set[str]]] = []
        """Each with the values that nothing reads after it."""
        for is_arithmetic, group in reversed(_in_stages(needed_for(outputs, nodes), model.placement)):
            stage = _Arithmetic(group, model.placement) if is_arithmetic else Segment(model, group, self.reads)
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


def _in_stages(nodes: Sequence[Node], placement: Placement) -> list[tuple[bool, list[Node]]]:
    """Each node goes as early as it can. Stage 2n is arithmetic, and 2n + 1 the segment after it."""
    stages: defaultdict[int, list[Node]] = defaultdict(list)
    ready: dict[tuple[str, bool], int] = {}
    for node in nodes:
        reads = list(placement.reads(node))
        stage = max([ready.get(read, 0) for read in reads], default=0)
        on_host = node in placement.on_host
        if not on_host or node.op_id in MEASURES or not all(is_host_read for _, is_host_read in reads):
            stage |= 1
        stages[stage].append(node)
        for name in node.outputs:
            ready[name, False], ready[name, True] = stage, stage if on_host else stage + 1
    return [(stage % 2 == 0, stages[stage]) for stage in sorted(stages)]
