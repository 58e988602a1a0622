"""An ONNX model to show until the visitor chooses one."""

from typing import Any

import numpy as np

from wgkernels.onnx.model import schema
from wgkernels.onnx.model.wire import Message

TITLE = "A sample: a small classifier with random weights"

_FLOAT = 1
_WEIGHTS = {"gain": [96], "widen": [96, 192], "bias": [192], "narrow": [192, 96], "classes": [96, 10]}
_NODES = [
    ("LayerNormalization", ["tokens", "gain"], "normalized"),
    ("MatMul", ["normalized", "widen"], "wide"),
    ("Add", ["wide", "bias"], "shifted"),
    ("Relu", ["shifted"], "hidden"),
    ("MatMul", ["hidden", "narrow"], "update"),
    ("Add", ["tokens", "update"], "features"),
    ("MatMul", ["features", "classes"], "scores"),
    ("Softmax", ["scores"], "probabilities"),
]


def build() -> bytes:
    rng = np.random.default_rng(0)
    graph = _encode(
        schema.GraphProto,
        node=[_encode(schema.NodeProto, op_type=op, input=inputs, output=output) for op, inputs, output in _NODES],
        initializer=[_weight(name, shape, rng) for name, shape in _WEIGHTS.items()],
        input=_rows("tokens", 96),
        output=_rows("probabilities", 10),
    )
    return _encode(schema.ModelProto, graph=graph, opset_import=_encode(schema.OperatorSetIdProto, version=17))


def _weight(name: str, shape: list[int], rng: np.random.Generator) -> bytes:
    values = rng.standard_normal(shape, np.float32) / shape[0] ** 0.5
    return _encode(schema.TensorProto, name=name, data_type=_FLOAT, dims=shape, raw_data=values.tobytes())


def _rows(name: str, width: int) -> bytes:
    varying = [_encode(schema.Dimension, dim_param=axis) for axis in ("batch", "length")]
    shape = _encode(schema.TensorShapeProto, dim=[*varying, _encode(schema.Dimension, dim_value=width)])
    tensor = _encode(schema.TensorType, elem_type=_FLOAT, shape=shape)
    return _encode(schema.ValueInfoProto, name=name, type=_encode(schema.TypeProto, tensor_type=tensor))


def _encode(message: type[Message], **values: Any) -> bytes:
    """In Protocol Buffers' wire format."""
    content = b""
    for name, value in values.items():
        tag = message.fields[name].number << 3
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, int):
                content += _varint(tag) + _varint(item)
            else:
                payload = item.encode() if isinstance(item, str) else item
                content += _varint(tag | 2) + _varint(len(payload)) + payload
    return content


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)
