"""What the operators that run between programs take and give."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from wgkernels.onnx.model.graph import Graph, Node
from wgkernels.onnx.model.signatures import element_dtype
from wgkernels.onnx.model.tensors import dtype_of


class _Form(NamedTuple):
    inputs: str
    """A regular expression, over a letter for each input: s for a sequence, t a tensor, o an optional, - for none."""
    host_positions: tuple[int, ...] = ()
    attributes: tuple[str, ...] = ()


FORMS = {
    "ai.onnx.ConcatFromSequence": _Form("s", (), ("axis", "new_axis")),
    "ai.onnx.If": _Form("t", (0,)),
    "ai.onnx.Loop": _Form("([t-]([t-][sto]*)?)?", (0, 1), ("scan_output_axes", "scan_output_directions")),
    "ai.onnx.Optional": _Form("[sto]?", (), ("type",)),
    "ai.onnx.OptionalGetElement": _Form("[sto]"),
    "ai.onnx.OptionalHasElement": _Form("[sto]?"),
    "ai.onnx.SequenceAt": _Form("st", (1,)),
    "ai.onnx.SequenceConstruct": _Form("t+"),
    "ai.onnx.SequenceEmpty": _Form("", (), ("dtype",)),
    "ai.onnx.SequenceErase": _Form("st?", (1,)),
    "ai.onnx.SequenceInsert": _Form("stt?", (2,)),
    "ai.onnx.SequenceLength": _Form("s"),
    "ai.onnx.SequenceMap": _Form("s[st]*"),
    "ai.onnx.SplitToSequence": _Form("tt?", (1,), ("axis", "keepdims")),
}


def is_container(dtype: str | None) -> bool:
    return "(" in (dtype or "")


def control_faults(node: Node, dtypes: Mapping[str, str]) -> Iterator[str]:
    form = FORMS[node.op_id]
    kinds = "".join(dtypes[name][0] if is_container(dtypes.get(name)) else "t" if name else "-" for name in node.inputs)
    if not re.fullmatch(form.inputs, kinds):
        yield f"with the inputs {[dtypes.get(name, name) for name in node.inputs]}"
    for name, value in node.attrs.items():
        if name not in form.attributes:
            yield f"with the attribute {name}"
        elif name in ("axis", "new_axis", "keepdims") and not isinstance(value, int):
            yield f"with {name} = {value!r:.80}"
    if node.op_id == "ai.onnx.ConcatFromSequence" and "axis" not in node.attrs:
        yield "without its attribute axis"
    if not _graphs_fit(node):
        yield "with subgraphs that do not fit its inputs and outputs"


def _graphs_fit(node: Node) -> bool:
    counts = {name: (len(graph.inputs), len(graph.outputs)) for name, graph in node.graphs.items()}
    inputs, outputs = len(node.inputs), len(node.outputs)
    match node.op_id:
        case "ai.onnx.If":
            return counts == dict.fromkeys(["then_branch", "else_branch"], (0, outputs))
        case "ai.onnx.Loop":
            stacked = outputs - max(inputs - 2, 0)
            lists_fit = all(isinstance(each, list) and len(each) == stacked for each in node.attrs.values())
            return counts == {"body": (max(inputs, 2), outputs + 1)} and stacked >= 0 and lists_fit
        case "ai.onnx.SequenceMap":
            return counts == {"body": (inputs, outputs)}
    return not counts


def body_input_dtypes(node: Node, dtypes: Mapping[str, str]) -> list[str | None]:
    given = [dtypes.get(name) for name in node.inputs]
    if node.op_id == "ai.onnx.Loop":
        return ["int64", "bool", *given[2:]]
    return [dtype and element_dtype(dtype) for dtype in given] if node.op_id == "ai.onnx.SequenceMap" else []


def control_dtypes(node: Node, dtypes: Mapping[str, str]) -> list[str | None]:
    """Of the outputs. A container always has one, even if that of its tensors is not known."""
    first = dtypes.get(node.inputs[0], "") if node.inputs else ""
    match node.op_id.removeprefix("ai.onnx."):
        case "If":
            branches = (_results(graph, dtypes) for graph in node.graphs.values())
            return [max(each, key=len) for each in zip(*branches, strict=False)]
        case "Loop":
            return [dtype for graph in node.graphs.values() for dtype in _results(graph, dtypes)[1:]]
        case "SequenceMap":
            return [f"seq({dtype})" for graph in node.graphs.values() for dtype in _results(graph, dtypes)]
        case "Optional" if first.startswith("optional("):
            return [first]
        case "Optional":
            return [f"optional({first or node.attrs.get('type', '')})"]
        case "OptionalGetElement":
            return [first[len("optional(") : -1] if first.startswith("optional(") else first]
        case "OptionalHasElement":
            return ["bool"]
        case "SequenceLength":
            return ["int64"]
        case "SequenceAt" | "ConcatFromSequence":
            return [element_dtype(first)]
        case "SequenceEmpty":
            return [f"seq({dtype_of(node.attrs.get('dtype', 1))})"]
        case "SequenceInsert":
            return [f"seq({dtypes.get(''.join(node.inputs[1:2]), '')})"]
    return [f"seq({element_dtype(first)})"]


def _results(graph: Graph, dtypes: Mapping[str, str]) -> list[str]:
    return [dtypes.get(name, "") for name in graph.output_names]
