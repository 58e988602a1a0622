"""Those of ONNX's messages and fields that a session reads, with their numbers in onnx.proto."""

from __future__ import annotations

from collections.abc import Sequence

from wgkernels.onnx.model.wire import (
    BYTES,
    FLOAT,
    INTEGER,
    RAW_32_BITS,
    RAW_64_BITS,
    RAW_VARINTS,
    STRING,
    Encoded,
    Message,
    encoded,
    message,
    optional,
    repeated,
)


class StringStringEntryProto(Message):
    key: str = optional(1, STRING, "")
    value: str = optional(2, STRING, "")


class TensorProto(Message):
    dims: Sequence[int] = repeated(1, INTEGER)
    data_type: int = optional(2, INTEGER, 0)
    float_data: Sequence[memoryview] = repeated(4, RAW_32_BITS)
    int32_data: Sequence[memoryview] = repeated(5, RAW_VARINTS)
    int64_data: Sequence[memoryview] = repeated(7, RAW_VARINTS)
    name: str = optional(8, STRING, "")
    raw_data: memoryview | None = optional(9, BYTES)
    double_data: Sequence[memoryview] = repeated(10, RAW_64_BITS)
    uint64_data: Sequence[memoryview] = repeated(11, RAW_VARINTS)
    external_data: Sequence[StringStringEntryProto] = repeated(13, message(StringStringEntryProto))
    data_location: int = optional(14, INTEGER, 0)


class SparseTensorProto(Message):
    values: TensorProto | None = optional(1, message(TensorProto))


class Dimension(Message):
    dim_value: int = optional(1, INTEGER, -1)
    dim_param: str = optional(2, STRING, "")


class TensorShapeProto(Message):
    dim: Sequence[Dimension] = repeated(1, message(Dimension))


class TensorType(Message):
    elem_type: int = optional(1, INTEGER, 0)
    shape: TensorShapeProto | None = optional(2, message(TensorShapeProto))


class ContainerType(Message):
    """A sequence or an optional. A message that may hold one of its own kind is kept as bytes."""

    elem_type: memoryview | None = optional(1, BYTES)


class TypeProto(Message):
    tensor_type: TensorType | None = optional(1, message(TensorType))
    sequence_type: ContainerType | None = optional(4, message(ContainerType))
    map_type: memoryview | None = optional(5, BYTES)
    sparse_tensor_type: memoryview | None = optional(8, BYTES)
    optional_type: ContainerType | None = optional(9, message(ContainerType))


class ValueInfoProto(Message):
    name: str = optional(1, STRING, "")
    type: TypeProto | None = optional(2, message(TypeProto))


class AttributeProto(Message):
    name: str = optional(1, STRING, "")
    f: float = optional(2, FLOAT, 0.0)
    i: int = optional(3, INTEGER, 0)
    s: memoryview | bytes = optional(4, BYTES, b"")
    t: TensorProto | None = optional(5, message(TensorProto))
    g: memoryview | None = optional(6, BYTES)
    floats: Sequence[float] = repeated(7, FLOAT)
    ints: Sequence[int] = repeated(8, INTEGER)
    strings: Sequence[memoryview] = repeated(9, BYTES)
    tp: TypeProto | None = optional(14, message(TypeProto))
    type: int = optional(20, INTEGER, 0)
    ref_attr_name: str = optional(21, STRING, "")


class NodeProto(Message):
    input: Sequence[str] = repeated(1, STRING)
    output: Sequence[str] = repeated(2, STRING)
    name: str = optional(3, STRING, "")
    op_type: str = optional(4, STRING, "")
    attribute: Sequence[AttributeProto] = repeated(5, message(AttributeProto))
    domain: str = optional(7, STRING, "")
    overload: str = optional(8, STRING, "")


class GraphProto(Message):
    node: Sequence[Encoded[NodeProto]] = repeated(1, encoded(NodeProto))
    initializer: Sequence[Encoded[TensorProto]] = repeated(5, encoded(TensorProto))
    input: Sequence[Encoded[ValueInfoProto]] = repeated(11, encoded(ValueInfoProto))
    output: Sequence[Encoded[ValueInfoProto]] = repeated(12, encoded(ValueInfoProto))
    sparse_initializer: Sequence[SparseTensorProto] = repeated(15, message(SparseTensorProto))


class OperatorSetIdProto(Message):
    domain: str = optional(1, STRING, "")
    version: int = optional(2, INTEGER, 0)


class FunctionProto(Message):
    name: str = optional(1, STRING, "")
    input: Sequence[str] = repeated(4, STRING)
    output: Sequence[str] = repeated(5, STRING)
    node: Sequence[Encoded[NodeProto]] = repeated(7, encoded(NodeProto))
    opset_import: Sequence[OperatorSetIdProto] = repeated(9, message(OperatorSetIdProto))
    domain: str = optional(10, STRING, "")
    attribute_proto: Sequence[AttributeProto] = repeated(11, message(AttributeProto))
    overload: str = optional(13, STRING, "")


class ModelProto(Message):
    ir_version: int = optional(1, INTEGER, 0)
    graph: GraphProto | None = optional(7, message(GraphProto))
    opset_import: Sequence[OperatorSetIdProto] = repeated(8, message(OperatorSetIdProto))
    functions: Sequence[FunctionProto] = repeated(25, message(FunctionProto))
