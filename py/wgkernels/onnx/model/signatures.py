"""Reads the types that a model declares for its inputs and outputs."""

from __future__ import annotations

from wgkernels.onnx.model.graph import NodeArg
from wgkernels.onnx.model.schema import Dimension, TypeProto
from wgkernels.onnx.model.tensors import dtype_of

_ONNX_NAMES = {"float32": "float", "float64": "double"}
_CARRIED = {"tensor(double)": "float64", "tensor(float16)": "float16"}

# As in an optional sequence of tensors.
_MOST_CONTAINERS = 2


def read_arg(name: str, declared: TypeProto | None) -> tuple[NodeArg, str]:
    """With its dtype."""
    containers: list[str] = []
    while declared and (container := declared.sequence_type or declared.optional_type):
        if len(containers) == _MOST_CONTAINERS:
            break
        containers.append("seq" if declared.sequence_type else "optional")
        declared = None if container.elem_type is None else TypeProto(container.elem_type)

    tensor = declared.tensor_type if declared else None
    dtype = dtype_of(tensor.elem_type) if tensor else _other_kind(declared)
    text = f"tensor({_ONNX_NAMES.get(dtype, dtype)})"
    for kind in reversed(containers):
        dtype, text = f"{kind}({dtype})", f"{kind}({text})"
    has_shape = "seq" not in containers
    shape = list(map(_read_dimension, tensor.shape.dim)) if tensor and tensor.shape and has_shape else None
    return NodeArg(name, text, shape), dtype


def element_dtype(dtype: str) -> str:
    """That of a container's tensors, or else the dtype itself."""
    return dtype.rpartition("(")[2].rstrip(")")


def carried_from(arg: NodeArg, dtype: str | None) -> str | None:
    """Its declared dtype, if the device lacks that, and float32 stands for it."""
    return _CARRIED.get(arg.type) if dtype == "float32" else None


def _other_kind(declared: TypeProto | None) -> str:
    if declared is None or not vars(declared):
        return "undefined"
    if declared.map_type is not None:
        return "map"
    return "nested sequence" if declared.sparse_tensor_type is None else "sparse tensor"


def _read_dimension(dim: Dimension) -> int | str | None:
    """Some exporters write -1 for a dimension that varies."""
    return dim.dim_value if dim.dim_value >= 0 else dim.dim_param or None
