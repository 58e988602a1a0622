"""Where a node differs from its kernel, which has the newest opset's form and a fixed number of ports."""

from __future__ import annotations

import math
from functools import partial, reduce
from itertools import accumulate

import numpy as np

from wgkernels.dtypes import DTYPES
from wgkernels.onnx.model.graph import Graph, Node, Runner, Values
from wgkernels.onnx.nodes.operator import Operator
from wgkernels.steps import Steps, for_each

# For each operator: the first opset without the default, the attribute, and the default.
_OLD_DEFAULTS = {
    "ai.onnx.DFT": (20, "axis", 1),
    "ai.onnx.Hardmax": (13, "axis", 1),
    "ai.onnx.LogSoftmax": (13, "axis", 1),
    "ai.onnx.Softmax": (13, "axis", 1),
    "ai.onnx.RoiAlign": (16, "coordinate_transformation_mode", "output_half_pixel"),
}
_ONCE_OVER_TRAILING_AXES = ("ai.onnx.Hardmax", "ai.onnx.LogSoftmax", "ai.onnx.Softmax")
_OLD_GRID_MODES = {"bilinear": "linear", "bicubic": "cubic"}

VARIADIC = frozenset(f"ai.onnx.{name}" for name in ("Concat", "Max", "Mean", "Min", "Sum"))


def apply_rules(graph: Graph) -> Steps[None]:
    return for_each(graph.all_nodes(), partial(_apply_to, graph))


def _apply_to(graph: Graph, node: Node) -> None:
    opset = graph.opset or 0
    node.runner = RUNNERS.get(node.op_id)
    if node.op_id in _OLD_DEFAULTS and opset < _OLD_DEFAULTS[node.op_id][0]:
        node.attrs.setdefault(*_OLD_DEFAULTS[node.op_id][1:])
    if node.op_id in _ONCE_OVER_TRAILING_AXES and opset < 13:
        node.runner = _over_trailing_axes
    if node.op_id == "ai.onnx.HammingWindow" and opset < 29:
        node.attrs |= {"alpha": 25 / 46, "beta": 21 / 46}
    if node.op_id == "ai.onnx.GridSample" and opset < 20 and str(node.attrs.get("mode")) in _OLD_GRID_MODES:
        node.attrs["mode"] = _OLD_GRID_MODES[node.attrs["mode"]]
    if node.op_id == "ai.onnx.ConstantOfShape":
        _make_value_an_input(node, graph)
    if node.op_id == "ai.onnx.QuantizeLinear" and node.attrs.get("output_dtype") == 0:
        del node.attrs["output_dtype"]


def _make_value_an_input(node: Node, graph: Graph) -> None:
    """A kernel's attributes have no dtype, and hold neither NaN nor every int64."""
    value = node.attrs.get("value", np.zeros(1, np.float32))
    if isinstance(value, np.ndarray):
        node.inputs.append(graph.add_constant(value))
        node.attrs.pop("value", None)


def _over_trailing_axes(operator: Operator, node: Node, inputs: Values) -> Values:
    """Before opset 13, all the axes from `axis` on were taken as one."""
    (data,), axis = inputs, node.attrs["axis"]
    if not -len(data.shape) <= axis < len(data.shape):
        return operator(inputs, node.attrs)
    rows = data.reshape(math.prod(data.shape[:axis]), math.prod(data.shape[axis:]))
    return [operator([rows], {"axis": 1})[0].reshape(data.shape)]


def _in_pairs(operator: Operator, node: Node, inputs: Values) -> Values:
    return [reduce(lambda total, item: operator([total, item], node.attrs)[0], inputs)]


def _mean(operator: Operator, node: Node, inputs: Values) -> Values:
    mean, *others = inputs
    for count, other in enumerate(others, 1):
        (mean,) = operator([mean, other], {"weight": count})
    return [mean]


def _range(operator: Operator, node: Node, inputs: Values) -> Values:
    """Its inputs reach the kernel as attributes, which have no dtype."""
    return operator(inputs, node.attrs | {"dtype": DTYPES[inputs[0].dtype.name].onnx_code})


def _concat(operator: Operator, node: Node, inputs: Values) -> Values:
    """Joins groups, then groups of those, so that each element is copied only a few times."""
    width = len(operator.package.inputs)
    while len(inputs) > 1:
        groups = [inputs[start : start + width] for start in range(0, len(inputs), width)]
        inputs = [operator(group, node.attrs)[0] if len(group) > 1 else group[0] for group in groups]
    return inputs


def split(operator: Operator, node: Node, inputs: Values) -> Values:
    """Each listed part is cut as the middle one of three, so the list may be of any length."""
    sizes = inputs[1] if len(inputs) > 1 and inputs[1] is not None else node.attrs.get("split")
    if sizes is None:
        cuts = [{"num_outputs": len(node.outputs), "part": part} | node.attrs for part in range(len(node.outputs))]
    elif len(sizes) != len(node.outputs):
        raise ValueError(f"It has {len(node.outputs)} outputs, but {len(sizes)} sizes.")
    else:
        ends = list(accumulate(sizes))
        thirds = [[end - size, size, ends[-1] - end] for size, end in zip(sizes, ends, strict=True)]
        cuts = [node.attrs | {"split": three, "part": 1} for three in thirds]
    return [operator(inputs[:1], cut)[0] if name else None for cut, name in zip(cuts, node.outputs, strict=True)]


def _gemm(operator: Operator, node: Node, inputs: Values) -> Values:
    """Since opset 29, A may have any rank. Its leading axes are taken as one."""
    a, b, *bias = inputs
    if len(a.shape) in (0, 2):
        return operator(inputs, node.attrs)
    if node.attrs.get("transA") and len(a.shape) > 2:
        *batch, rows, columns = range(len(a.shape))
        (a,) = operator.other("ai.onnx.Transpose")([a], {"perm": [*batch, columns, rows]})
    *leading, depth = a.shape
    if bias and len(bias[0].shape) > 1:
        width = bias[0].shape[-1]
        (full,) = operator.other("ai.onnx.Expand")(bias, {"shape": [*leading, width]})
        bias = [full.reshape(math.prod(leading), width)]
    (product,) = operator([a.reshape(math.prod(leading), depth), b, *bias], node.attrs | {"transA": 0})
    return [product.reshape(*leading, product.shape[-1])]


def _attention(operator: Operator, node: Node, inputs: Values) -> Values:
    """The kernel reads a past from the present outputs, and writes both or neither."""
    given = dict(zip(operator.package.inputs, node.inputs, strict=False))
    cached = given.get("past_key") or any(node.outputs[1:3])
    return operator(inputs, node.attrs, [True, cached, cached, *node.outputs[3:]])


def _resize(operator: Operator, node: Node, inputs: Values) -> Values:
    """Opset 11 could not leave out roi or scales, so models pass them empty."""
    data, *settings = inputs
    return operator([data, *(None if value is None or 0 in value.shape else value for value in settings)], node.attrs)


RUNNERS: dict[str, Runner] = {
    "ai.onnx.Attention": _attention,
    "ai.onnx.Concat": _concat,
    "ai.onnx.Gemm": _gemm,
    "ai.onnx.Max": _in_pairs,
    "ai.onnx.Mean": _mean,
    "ai.onnx.Min": _in_pairs,
    "ai.onnx.Range": _range,
    "ai.onnx.Resize": _resize,
    "ai.onnx.Split": split,
    "ai.onnx.Sum": _in_pairs,
    "com.microsoft.MultiHeadAttention": _attention,
}
