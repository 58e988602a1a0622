"""Follows dtypes through a graph, as far as the kernels' manifests settle them."""

from __future__ import annotations

from collections.abc import Mapping

from wgkernels.onnx.model.graph import CONTROL, Node, onnx_ids
from wgkernels.onnx.model.tensors import dtype_of
from wgkernels.onnx.nodes.control_forms import control_dtypes
from wgkernels.onnx.nodes.operator import kernel_ids
from wgkernels.package import load_builtin
from wgkernels.plan.outputs import DTYPE_ATTRIBUTES

# Much of a model is these, and many never reach a kernel, so their packages are not loaded for this.
_LIKE_THE_FIRST = onnx_ids(
    "Add Concat Div Einsum Expand Flatten Gather Identity Mul Neg Pow Range Reshape Slice Split Sqrt Squeeze Sub"
    " Transpose Unsqueeze"
)
_LIKE_THE_LAST = onnx_ids("CastLike ConstantOfShape Where")
_FIXED = {"ai.onnx.Shape": "int64", "ai.onnx.Size": "int64", "ai.onnx.Equal": "bool"}


def output_dtypes(node: Node, dtypes: Mapping[str, str]) -> list[str | None]:
    """Of the first outputs, with None for one that is unknown."""
    if node.op_id in _FIXED:
        return [_FIXED[node.op_id]]
    if node.inputs and node.op_id in _LIKE_THE_FIRST:
        return [dtypes.get(node.inputs[0])] * len(node.outputs)
    if node.inputs and node.op_id in _LIKE_THE_LAST:
        return [dtypes.get(node.inputs[-1])]
    if node.inputs and node.op_id == "ai.onnx.Dropout":
        return [dtypes.get(node.inputs[0]), "bool"]
    if node.op_id in CONTROL:
        return control_dtypes(node, dtypes)
    for name in DTYPE_ATTRIBUTES:
        if node.attrs.get(name):
            return [dtype_of(node.attrs[name])]
    if node.op_id == "ai.onnx.DequantizeLinear":
        return [dtypes.get(scale) for scale in node.inputs[1:2]]
    return _by_manifest(node, dtypes) if node.op_id in kernel_ids() else []


def _by_manifest(node: Node, dtypes: Mapping[str, str]) -> list[str | None]:
    package = load_builtin(node.op_id)
    ports = zip(package.inputs.values(), node.inputs, strict=False)
    bound = {port.dtype: dtypes[name] for port, name in ports if port.dtype and name in dtypes}
    results = []
    for port in package.outputs.values():
        allowed = package.allowed_dtypes(port) or ()
        results.append(bound.get(port.dtype or "") or (allowed[0] if len(allowed) == 1 else None))
    return results
