"""Describes to the protobuf library those of ONNX's messages and fields that a session reads."""

from __future__ import annotations

from functools import cache
from typing import Any

from wgkernels.errors import ModelError

Message = Any

# Each field's number and type, as in onnx.proto. A star marks a repeated one.
MESSAGES = {
    "ModelProto": {
        "graph": (7, "GraphProto"),
        "opset_import": (8, "*OperatorSetIdProto"),
        "functions": (25, "*FunctionProto"),
    },
    "FunctionProto": {
        "name": (1, "string"),
        "input": (4, "*string"),
        "output": (5, "*string"),
        "node": (7, "*NodeProto"),
        "opset_import": (9, "*OperatorSetIdProto"),
        "domain": (10, "string"),
        "attribute_proto": (11, "*AttributeProto"),
        "overload": (13, "string"),
    },
    "OperatorSetIdProto": {"domain": (1, "string"), "version": (2, "int64")},
    "GraphProto": {
        "node": (1, "*NodeProto"),
        "initializer": (5, "*TensorProto"),
        "input": (11, "*ValueInfoProto"),
        "output": (12, "*ValueInfoProto"),
        "sparse_initializer": (15, "*SparseTensorProto"),
    },
    "NodeProto": {
        "input": (1, "*string"),
        "output": (2, "*string"),
        "name": (3, "string"),
        "op_type": (4, "string"),
        "attribute": (5, "*AttributeProto"),
        "domain": (7, "string"),
        "overload": (8, "string"),
    },
    "AttributeProto": {
        "name": (1, "string"),
        "f": (2, "float"),
        "i": (3, "int64"),
        "s": (4, "bytes"),
        "t": (5, "TensorProto"),
        "floats": (7, "*float"),
        "ints": (8, "*int64"),
        "strings": (9, "*bytes"),
        "type": (20, "int32"),
        "ref_attr_name": (21, "string"),
    },
    "TensorProto": {
        "dims": (1, "*int64"),
        "data_type": (2, "int32"),
        "float_data": (4, "*float"),
        "int32_data": (5, "*int32"),
        "int64_data": (7, "*int64"),
        "name": (8, "string"),
        "raw_data": (9, "bytes"),
        "double_data": (10, "*double"),
        "uint64_data": (11, "*uint64"),
        "external_data": (13, "*StringStringEntryProto"),
        "data_location": (14, "int32"),
    },
    "SparseTensorProto": {"values": (1, "TensorProto")},
    "StringStringEntryProto": {"key": (1, "string"), "value": (2, "string")},
    "ValueInfoProto": {"name": (1, "string"), "type": (2, "TypeProto")},
    "TypeProto": {"tensor_type": (1, "Tensor")},
    "Tensor": {"elem_type": (1, "int32"), "shape": (2, "TensorShapeProto")},
    "TensorShapeProto": {"dim": (1, "*Dimension")},
    "Dimension": {"dim_value": (1, "int64"), "dim_param": (2, "string")},
}


def parse_model(content: bytes) -> Message:
    model = _model_class()()
    from google.protobuf.message import DecodeError

    try:
        model.ParseFromString(content)
    except (DecodeError, UnicodeDecodeError) as error:
        raise ModelError(
            f"This is not an ONNX model, or it is damaged. It starts with {content[:40]!r}. {error}"
        ) from None
    return model


@cache
def _model_class() -> Any:
    try:
        from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
    except ImportError:
        raise ModelError(
            'Reading an ONNX model needs the protobuf library. Run `await micropip.install("protobuf")`, '
            'or install wgkernels with its extra, as "wgkernels[onnx]".'
        ) from None

    file = descriptor_pb2.FileDescriptorProto(name="onnx.proto")
    for name, fields in MESSAGES.items():
        message = file.message_type.add(name=name)
        for field_name, (number, kind) in fields.items():
            field = message.field.add(name=field_name, number=number)
            field.label = field.LABEL_REPEATED if kind.startswith("*") else field.LABEL_OPTIONAL
            kind = kind.removeprefix("*")
            if kind in MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("ModelProto"))
