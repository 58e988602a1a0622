"""Makes of a decoder's nodes those of one step of generation. The nodes that it leaves alone stay the same objects."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from wgkernels.errors import ModelError
from wgkernels.onnx.generation.ports import GROUPED_ATTENTION, HAS_PAST, PAST_KEY_AT, caches_of
from wgkernels.onnx.model.graph import ADDED, Node, Values
from wgkernels.onnx.nodes.folding import MEASURES
from wgkernels.onnx.nodes.operator import Operator

LAST_KEY = f"{ADDED}for the place of the last token"
"""An input: int32[1], on the GPU."""

_SEQLENS_AT = 5


def buffer_for(past: str) -> str:
    """The input that holds a cache in place. The past's own name then gives only the shape that is in use."""
    return f"{ADDED}for the buffer of {past}"


def with_branch(nodes: Sequence[Node], *, has_past: bool) -> list[Node]:
    """A merged decoder's nodes, with one of its two graphs in place of the choice between them."""
    inlined = []
    for node in nodes:
        if HAS_PAST not in node.reads():
            inlined.append(node)
        elif node.op_id == "ai.onnx.If" and node.inputs == [HAS_PAST]:
            branch = node.graphs["then_branch" if has_past else "else_branch"]
            inlined += branch.nodes
            pairs = zip(branch.output_names, node.outputs, strict=True)
            inlined += [Node("ai.onnx.Identity", [inner], [outer], name=node.name) for inner, outer in pairs]
        else:
            raise ModelError(f"This model cannot generate. Only an If may read {HAS_PAST!r}, but {node} does.")
    return inlined


def with_caches_in_place(nodes: Sequence[Node], presents: Mapping[str, str]) -> tuple[list[Node], list[str]]:
    """Also gives the pasts that are now updated in place: those whose values only their own attention sees."""
    outputs = set(presents.values())
    renames = {node for node in nodes if node.op_id == "ai.onnx.Identity" and node.outputs[0] in outputs}
    inner_names = {node.outputs[0]: node.inputs[0] for node in renames}
    readers = defaultdict[str, list[Node]](list)
    for node in nodes:
        for name in () if node in renames else node.reads():
            readers[name].append(node)

    def is_private(attention: Node, past: str, present: str) -> bool:
        if past not in presents or present != inner_names.get(presents[past], presents[past]) or readers[present]:
            return False
        return all(reader is attention or reader.op_id in MEASURES for reader in readers[past])

    rewritten, in_place = list(nodes), list[str]()
    for index, node in enumerate(nodes):
        pasts = [past for past, present in caches_of(node) if is_private(node, past, present)]
        if len(set(pasts)) == 2 and not node.attrs.get("sliding_window_cache") and not any(node.outputs[3:]):
            in_place += pasts
            rewritten[index] = _in_place(node, measured=in_place[0])
    return rewritten, in_place


def _in_place(node: Node, measured: str) -> Node:
    """GroupQueryAttention reads its length on the GPU, so its step is always the same. The other measures a past."""
    inputs, at = list(node.inputs), PAST_KEY_AT[node.op_id]
    inputs[at : at + 2] = map(buffer_for, inputs[at : at + 2])
    if node.op_id == GROUPED_ATTENTION:
        inputs[_SEQLENS_AT : _SEQLENS_AT + 2] = LAST_KEY, ""
    else:
        inputs += [""] * (at + 4 - len(inputs)) + [measured]
    return replace(node, inputs=inputs, outputs=node.outputs[:1], runner=_attend_in_place, parts=())


def _attend_in_place(operator: Operator, node: Node, inputs: Values) -> Values:
    package = operator.package
    given = {port: value for port, value in zip(package.inputs, inputs, strict=False) if value is not None}
    attrs = node.attrs if node.op_id == GROUPED_ATTENTION else node.attrs | {"past_length": inputs[-1].shape[2]}
    caches = {"present_key": given["past_key"], "present_value": given["past_value"]}
    return [operator.builder.call(node.op_id, given, attrs, outputs=caches)[next(iter(package.outputs))]]
