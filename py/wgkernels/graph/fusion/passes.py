"""Wraps the statements of an evaluation in bindings and an entry point."""

from __future__ import annotations

from collections.abc import Sequence

from wgkernels.graph.fusion.elements import stored_type
from wgkernels.graph.fusion.evaluation import Evaluation
from wgkernels.plan.device_info import DISPATCH_FOLD_WIDTH
from wgkernels.plan.dispatch import fold
from wgkernels.plan.model import BoundBuffer, FaultLog, PlannedPass

THREADS = 256

_ENTRY_POINT = f"""\
@compute @workgroup_size({THREADS})
fn main(@builtin(workgroup_id) group_id: vec3u, @builtin(local_invocation_index) thread: u32) {{
  let group = group_id.y * {DISPATCH_FOLD_WIDTH} + group_id.x;"""


def make_pass(
    name: str, evaluation: Evaluation, buffers: Sequence[BoundBuffer], output_type: str, workgroups: int
) -> PlannedPass:
    """The statements see `group`, `thread` and `output`. `buffers` has the chain's inputs, and then the output."""
    shader, faults = evaluation.shader, evaluation.functions.faults
    structure, uniform = shader.uniform()
    dtypes = {node.detail: node.dtype for node in evaluation.chain if node.kind == "load"}
    variables, readers = ["var<uniform> numbers: Numbers"], []
    for place in range(len(buffers) - 1):
        element, in_vectors = stored_type(dtypes[place]), place in evaluation.vector_inputs
        variables.append(f"var<storage, read> input{place}: array<{f'vec4<{element}>' if in_vectors else element}>")
        access = "[index / 4][index % 4]" if in_vectors else "[index]"
        readers.append(f"fn element{place}(index: u32) -> {element} {{ return input{place}{access}; }}")
    variables.append(f"var<storage, read_write> output: array<{output_type}>")
    if faults:
        variables.append("var<storage, read_write> faults: array<atomic<i32>, 4>")
        shader.add("report_fault();")
    lines = [
        structure,
        *(f"@group(0) @binding({binding}) {variable};" for binding, variable in enumerate(variables)),
        *readers,
        *shader.declarations.values(),
        _ENTRY_POINT,
        *shader.statements,
        "}\n",
    ]
    logs = [FaultLog(tuple(faults))] if faults else []
    wgsl = "\n".join(lines)
    return PlannedPass(
        name, ("enable f16;\n" if "f16" in wgsl else "") + wgsl, fold(workgroups), (uniform, *buffers, *logs)
    )
