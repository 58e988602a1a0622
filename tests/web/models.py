"""Small ONNX models whose results are easy to state."""

import numpy as np
from onnx import TensorProto, external_data_helper, helper, numpy_helper

TABLE = np.arange(12, dtype=np.float32).reshape(4, 3)
WEIGHTS = np.float32([[1, 0], [0, 2], [-1, 3]])


def lookup(*, node_name="project", weights_file=None):
    """`rows = TABLE[ids]` and `y = rows @ WEIGHTS`. With a `weights_file`, that holds WEIGHTS' bytes."""
    weights = numpy_helper.from_array(WEIGHTS, "weights")
    if weights_file:
        external_data_helper.set_external_data(weights, weights_file)
        weights.ClearField("raw_data")
    nodes = [
        helper.make_node("Gather", ["table", "ids"], ["rows"], name="look up"),
        helper.make_node("MatMul", ["rows", "weights"], ["y"], name=node_name),
    ]
    inputs = [helper.make_tensor_value_info("ids", TensorProto.INT64, ["batch", None])]
    outputs = [_floats("y", ["batch", None, 2]), _floats("rows", ["batch", None, 3])]
    return _model(nodes, inputs, outputs, [numpy_helper.from_array(TABLE, "table"), weights])


def counter():
    """A decoder of four tokens that always gives the one after the last, and 0 after 3."""
    nodes = [
        helper.make_node("Gather", ["table", "input_ids"], ["logits"]),
        helper.make_node("Concat", ["past", "logits"], ["present"], axis=1),
    ]
    inputs = [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, None]), _floats("past", [1, None, 4])]
    table = numpy_helper.from_array(np.roll(np.eye(4, dtype=np.float32), 1, axis=1), "table")
    return _model(nodes, inputs, [_floats("logits", [1, None, 4]), _floats("present", [1, None, 4])], [table])


def uncommon_outputs():
    """Gives its input as float64, and in a sequence."""
    nodes = [
        helper.make_node("Cast", ["x"], ["doubles"], to=TensorProto.DOUBLE),
        helper.make_node("SequenceConstruct", ["x"], ["sequence"]),
    ]
    outputs = [
        helper.make_tensor_value_info("doubles", TensorProto.DOUBLE, None),
        helper.make_tensor_sequence_value_info("sequence", TensorProto.FLOAT, None),
    ]
    return _model(nodes, [_floats("x", None)], outputs)


def unsupported():
    nodes = [helper.make_node("Det", ["x"], ["t"]), helper.make_node("Guess", ["t"], ["y"], domain="org.example")]
    return _model(nodes, [_floats("x", [2, 2])], [_floats("y", [])])


def _floats(name, shape):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def _model(nodes, inputs, outputs, constants=()):
    graph = helper.make_graph(nodes, "graph", inputs, outputs, constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()
