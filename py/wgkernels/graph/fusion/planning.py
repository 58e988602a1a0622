"""Turns a chain into a plan. Sizes, starts and scalars are in a uniform, so one shader serves many shapes."""

from __future__ import annotations

import math
from collections.abc import Sequence

from wgkernels.dtypes import plain_form
from wgkernels.gpu.launch import Recipe
from wgkernels.gpu.runtime import Runtime
from wgkernels.graph.fusion.chain import Chain
from wgkernels.graph.fusion.elements import has_vectors, stored, stored_type
from wgkernels.graph.fusion.evaluation import Evaluation, side_by_side
from wgkernels.graph.fusion.indices import LANES, Index
from wgkernels.graph.fusion.passes import THREADS, make_pass
from wgkernels.graph.fusion.reducing import is_long_reduction, lay_out, partial_dtype, reducing_passes
from wgkernels.plan.device_info import DeviceInfo, checked_bytes
from wgkernels.plan.model import BoundBuffer, Operand, Plan, PlannedPass
from wgkernels.plan.spec import Shape, Spec
from wgkernels.tracing import ceil_div

LARGE = 1 << 18
"""Below this many elements, starting a dispatch takes longer than its memory traffic, so the smallest shader wins."""


def plan_chain(runtime: Runtime, chain: Chain) -> Recipe:
    """The planner of every call whose description is a chain."""
    return runtime.recipe(make_plan(chain, runtime.info), "fused")


def make_plan(chain: Chain, info: DeviceInfo) -> Plan:
    def operand(name: str, shape: Shape, dtype: str) -> Operand:
        spec, form = Spec.trusted(shape, dtype), plain_form(dtype)
        return Operand(name, spec, form, checked_bytes(spec, form, info, name))

    loads = {node.detail: node for node in chain if node.kind == "load"}
    inputs = tuple(operand("An operand", loads[place].shape, loads[place].dtype) for place in range(len(loads)))
    plan = Plan("generated", inputs, (operand("The result", chain[-1].shape, chain[-1].dtype),), (), ())
    if not is_long_reduction(chain):
        return plan._replace(passes=(_elementwise_pass(chain, _buffers(plan)),))
    layout = lay_out(chain)
    if layout.chunks > 1:
        plan = plan._replace(
            scratch=(operand("The partial results", (layout.lines, layout.chunks), partial_dtype(chain)),)
        )
    return plan._replace(passes=tuple(reducing_passes(chain, layout, _buffers(plan))))


def _buffers(plan: Plan) -> list[BoundBuffer]:
    return [BoundBuffer(slot, each.nbytes, slot >= len(plan.inputs)) for slot, each in enumerate(plan.operands)]


def _elementwise_pass(chain: Chain, buffers: Sequence[BoundBuffer]) -> PlannedPass:
    evaluation, result = Evaluation(chain), chain[-1]
    shape = chain[result.operands[1]].shape if result.kind == "store" else result.shape
    shader, count, element = evaluation.shader, math.prod(shape), stored_type(result.dtype)
    lanes = LANES if count >= LARGE and count % LANES == 0 else 1
    shader.add(f"let unit = group * {THREADS} + thread;")
    shader.add(f"if (unit >= {shader.number('units', count // lanes)}) {{ return; }}")
    index = Index(shader.let(f"unit * {LANES}"), "consecutive", ()) if lanes > 1 else Index("unit")
    position, targets = evaluation.position(shape, index), index.by_lane()
    if result.kind == "store":
        values = evaluation.broadcast(result.operands[0], shape, position)
        indices = evaluation.value(result.operands[1], position)
        targets = [indices[lane % len(indices)] for lane in range(lanes)]  # Lanes with one index each add to it.
    else:
        values = evaluation.value(len(chain) - 1, position)
    writes = [(target, stored(value, result.dtype)) for target, value in side_by_side(targets, values)]
    if lanes > 1 and result.kind != "store" and has_vectors(result.dtype):
        element, writes = f"vec4<{element}>", [("unit", f"vec4({', '.join(value for _, value in writes)})")]
    atomic = result.detail if result.kind == "store" else None
    for target, value in writes:
        shader.add(f"{atomic}(&output[{target}], {value});" if atomic else f"output[{target}] = {value};")
    element = f"atomic<{element}>" if atomic else element
    return make_pass("elementwise", evaluation, buffers, element, ceil_div(count // lanes, THREADS))
