"""Reduces long lines: a team of threads shares each, and a second pass joins the chunks of the longest."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from wgkernels.graph.fusion.chain import Chain, Node, Reduction
from wgkernels.graph.fusion.elements import stored, stored_type, value_type
from wgkernels.graph.fusion.evaluation import Evaluation
from wgkernels.graph.fusion.indices import LANES, Index
from wgkernels.graph.fusion.passes import THREADS, make_pass
from wgkernels.graph.fusion.positions import long_axes, long_sizes
from wgkernels.plan.model import BoundBuffer, PlannedPass
from wgkernels.tracing import ceil_div, pinned

SHORT_LINE = 16
"""One thread reduces a line of up to this length, so it can be anywhere in a chain."""

_BUSY_THREADS = 1 << 18  # Enough to keep a large GPU busy.
_NEIGHBOURS = 8  # Threads that must read adjacent elements, to use all of a memory transaction.
_LEAST_SHARE = 4  # Elements for a thread, below which its team's barriers cost more than they save.
_LEAST_CHUNKED_SHARE = 16
_MOST_SHARE = 4096  # A longer sum in one thread would lose precision.
_VECTORS_FROM = 1024


class Layout(NamedTuple):
    lines: int
    length: int
    lanes: int
    team: int
    """The threads that share a chunk of a line: a power of two."""
    chunks: int
    is_innermost: bool
    """A line is dense in memory, so a team's threads are neighbours."""


def line_length(chain: Chain, node: Node) -> int:
    return math.prod(chain[node.operands[0]].shape[axis] for axis in node.detail.axes)


def is_long_reduction(chain: Chain) -> bool:
    return chain[-1].kind == "reduce" and line_length(chain, chain[-1]) > SHORT_LINE


def lay_out(chain: Chain, *, may_chunk: bool = True) -> Layout:
    node = chain[-1]
    lines, length = pinned(math.prod(node.shape)), pinned(line_length(chain, node))
    is_innermost = _densest_axes(chain)[node.operands[0]] in node.detail.axes
    lanes = LANES if is_innermost and length >= _VECTORS_FROM and length % LANES == 0 else 1
    wanted = _power_of_two(ceil_div(_BUSY_THREADS, lines))
    most = THREADS if is_innermost else THREADS // min(_NEIGHBOURS, _power_of_two(lines))
    team = min(max(wanted, 32 if is_innermost else 1), most, _power_of_two(ceil_div(length, _LEAST_SHARE)))
    chunks = min(wanted // team, length // (team * _LEAST_CHUNKED_SHARE))
    chunks = max(chunks if chunks >= 4 else 1, ceil_div(length, team * _MOST_SHARE))
    return Layout(lines, length, lanes, team, chunks if may_chunk else 1, is_innermost)


def _densest_axes(chain: Chain) -> list[int | None]:
    """For each node, the axis along which its largest input is dense in memory, or else its last."""
    sizes: list[int] = []
    axes: list[int | None] = []
    for node in chain:
        own = long_axes(node.shape)
        axis, size = own[-1] if own else None, math.prod(node.shape) if node.kind == "load" else 0
        if node.operands:
            source = max(node.operands, key=sizes.__getitem__)
            size, shape, dense = sizes[source], chain[source].shape, axes[source]
            if dense is not None and node.kind == "view":
                axis = axis if node.detail[dense].along is None else node.detail[dense].along
            elif dense is not None and node.kind == "apply":
                axis = dense + len(node.shape) - len(shape)
            elif dense in long_axes(shape) and node.kind == "reshape" and long_sizes(shape) == long_sizes(node.shape):
                axis = own[long_axes(shape).index(dense)]
        sizes.append(size)
        axes.append(axis)
    return axes


def partial_dtype(chain: Chain) -> str:
    return chain[chain[-1].operands[0]].dtype


def reducing_passes(chain: Chain, layout: Layout, buffers: Sequence[BoundBuffer]) -> list[PlannedPass]:
    """`buffers` has the inputs, the output and, if there are chunks, room for a partial result of each."""
    if layout.chunks == 1:
        return [_reducing_pass(chain, layout, buffers, layout.length)]
    *inputs, output, partials = buffers
    node, dtype = chain[-1], partial_dtype(chain)
    reduction: Reduction = node.detail
    first = (*chain[:-1], node._replace(dtype=dtype, detail=reduction._replace(finish=None)))
    second = (
        Node("load", (layout.lines, layout.chunks), dtype, detail=0),
        Node("reduce", (layout.lines, 1), node.dtype, (0,), reduction._replace(axes=(1,))),
    )
    joined = [partials._replace(writable=False), output]
    return [
        _reducing_pass(first, layout, [*inputs, partials], layout.length),
        _reducing_pass(second, lay_out(second, may_chunk=False), joined, layout.length),
    ]


def _reducing_pass(chain: Chain, layout: Layout, buffers: Sequence[BoundBuffer], whole_length: int) -> PlannedPass:
    """The layout is all in the uniform, but for the lanes."""
    evaluation, node = Evaluation(chain), chain[-1]
    shader, combine = evaluation.shader, evaluation.combiner(node)
    across = THREADS // layout.team
    numbers = {
        "lines": layout.lines,
        "units": layout.length // layout.lanes,
        "team": layout.team,
        "across": across,
        "chunks": layout.chunks,
        "member_stride": 1 if layout.is_innermost else across,
        "line_stride": layout.team if layout.is_innermost else 1,
    }
    for name, value in numbers.items():
        shader.add(f"let {name} = {shader.number(name, value)};")
    dtype = partial_dtype(chain)
    shader.declarations["totals"] = f"var<workgroup> totals: array<{value_type(dtype)}, {THREADS}>;"
    shader.add("let member = thread / member_stride % team;")
    shader.add("let line = group / chunks * across + thread / line_stride % across;")
    shader.add("let chunk = group % chunks;")
    shader.add(f"var total = {evaluation.element(len(chain) - 1, node.detail.identity, dtype)};")
    position = evaluation.position(node.shape, Index("line"))
    position.coordinates(node.shape)  # Once, and not in every turn of the loop.
    with shader.block(
        "for (var unit = chunk * team + member; unit < select(0, units, line < lines); unit += chunks * team)"
    ):
        index = Index(shader.let(f"unit * {LANES}"), "consecutive", ()) if layout.lanes > 1 else Index("unit")
        values = evaluation.along_line(len(chain) - 1, position, index)
        for lane in range(layout.lanes):
            shader.add(f"total = {combine}(total, {values[lane % len(values)]});")
    with shader.block("for (var half = team / 2; half > 0; half /= 2)"):
        shader.add("if (member / half == 1) { totals[thread] = total; }")
        shader.add("workgroupBarrier();")
        shader.add(f"if (member < half) {{ total = {combine}(total, totals[thread + half * member_stride]); }}")
    with shader.block("if (member == 0 && line < lines)"):
        result = evaluation.finished(node, "total", shader.number("whole length", whole_length))
        shader.add(f"output[line * chunks + chunk] = {stored(result, node.dtype)};")
    workgroups = ceil_div(layout.lines, across) * layout.chunks
    return make_pass("reduce", evaluation, buffers, stored_type(node.dtype), workgroups)


def _power_of_two(count: int) -> int:
    """The least that is not below it."""
    return 1 << (count - 1).bit_length()
