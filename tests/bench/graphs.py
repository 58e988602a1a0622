"""The ONNX models with which ONNX Runtime Web can do a case's work. It is given the fastest."""

from dataclasses import dataclass, replace

import numpy as np
from onnx import StringStringEntryProto, TensorProto, helper, numpy_helper

from .attention import GROUPED, MULTI_HEAD, Attention
from .cases import Dft, Gemm, MatMulInteger, MaxPool, Rfftn, SkipNorm
from .single import Operator


@dataclass(frozen=True)
class Graph:
    nodes: list
    case: object  # What the nodes compute: the case itself, or less work than it.
    label: str = ""
    layout: str = "NHWC"
    opset: int = 17


def one_node(op_type, case, **attributes):
    return helper.make_node(op_type, [port.name for port in case.inputs], [case.output.name], **attributes)


def gemm_graphs(case):
    """ORT has no fused activation on the GPU, so it is let off that, and off the bias too in MatMul."""
    linear = replace(case, relu=False)
    yield Graph([one_node("Gemm", linear, **linear.attrs)], linear, "Gemm")
    if not case.trans and (case.relu or not case.bias):
        product = replace(linear, bias=False)
        yield Graph([one_node("MatMul", product)], product, "MatMul")


def rfftn_nodes(case):
    # DFT wants a batch axis in front and an axis of parts behind.
    ends = numpy_helper.from_array(np.array([0, -1], np.int64))
    yield helper.make_node("Constant", [], ["ends"], value=ends)
    last = len(case.shape)
    yield helper.make_node("Unsqueeze", ["input", "ends"], [f"after{last + 1}"])
    for axis in range(last, 0, -1):
        yield helper.make_node("DFT", [f"after{axis + 1}"], [f"after{axis}"], axis=axis, onesided=int(axis == last))
    yield helper.make_node("Constant", [], ["front"], value_ints=[0])
    yield helper.make_node("Squeeze", ["after1", "front"], ["output"])


def operator_nodes(case):
    for name, values in case.host_inputs.items():
        yield helper.make_node("Constant", [], [name], value=numpy_helper.from_array(np.array(values, np.int64)))
    domain, _, op_type = case.op.removeprefix("ai.onnx").rpartition(".")
    inputs = [*case.input_names, *case.host_inputs]
    outputs = [case.output.name, *case.unchecked_outputs]
    yield helper.make_node(op_type, inputs, outputs, domain=domain, **case.attributes)


def grouped_attention_nodes(case):
    attrs = dict(case.attrs)
    total = numpy_helper.from_array(np.array(attrs.pop("total_sequence_length"), np.int32))
    yield helper.make_node("Constant", [], ["total"], value=total)
    past = ["past_key", "past_value"] if case.past else ["", ""]
    inputs = ["query", "key", "value", *past, "seqlens_k", "total"]
    outputs = ["output", "present_key", "present_value"]
    yield helper.make_node("GroupQueryAttention", inputs, outputs, domain="com.microsoft", **attrs)


def attention_graphs(case):
    """ORT has no standard Attention on the GPU, so it is given MultiHeadAttention, and let off the mask."""
    if case.op == GROUPED:
        return [Graph(list(grouped_attention_nodes(case)), case)]
    part = replace(case, masked=False)
    node = one_node("MultiHeadAttention", part, domain="com.microsoft", **replace(case, op=MULTI_HEAD).attrs)
    return [Graph([node], part, "MultiHeadAttention")]


def graphs(case):
    match case:
        case Attention():
            return attention_graphs(case)
        case Operator(op="ai.onnx.Conv"):
            return [Graph(list(operator_nodes(case)), case, layout, layout, case.opset) for layout in ("NCHW", "NHWC")]
        case Operator():
            return [Graph(list(operator_nodes(case)), case, opset=case.opset)]
        case Gemm():
            return list(gemm_graphs(case))
        case MatMulInteger():
            return [Graph([one_node("MatMulInteger", case)], case)]
        case SkipNorm():
            node = one_node("SkipSimplifiedLayerNormalization", case, domain="com.microsoft", **case.attrs)
            return [Graph([node], case)]
        case MaxPool():
            return [
                Graph([one_node("MaxPool", case, **case.attrs)], case, layout, layout) for layout in ("NCHW", "NHWC")
            ]
        case Dft():
            return [Graph([one_node("DFT", case, **case.attrs)], case)]
        case Rfftn():
            return [Graph(list(rfftn_nodes(case)), case)]


def element_type(port):
    return helper.np_dtype_to_tensor_dtype(port.numpy_dtype)


def value_info(port):
    return helper.make_tensor_value_info(port.name, element_type(port), port.shape)


def weight(port):
    """ORT too may repack a constant once. Its bytes are made in the browser, as external data under its name."""
    entries = {"location": port.name, "offset": "0", "length": str(port.nbytes)}
    return TensorProto(
        name=port.name,
        dims=port.shape,
        data_type=element_type(port),
        data_location=TensorProto.EXTERNAL,
        external_data=[StringStringEntryProto(key=key, value=value) for key, value in entries.items()],
    )


def serialize(graph):
    inputs = [value_info(port) for port in graph.case.inputs if not port.constant]
    weights = [weight(port) for port in graph.case.inputs if port.constant]
    body = helper.make_graph(graph.nodes, "bench", inputs, [value_info(graph.case.output)], weights)
    opsets = [helper.make_opsetid("", graph.opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(body, opset_imports=opsets, ir_version=8).SerializeToString()
