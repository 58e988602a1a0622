"""Runs a model of one node through InferenceSession, and through onnxruntime on the desktop."""

import pytest

from tests.browser.whole_model import run_model
from wgkernels.package import load_builtin


def both_runtimes(gpu, op_id, inputs, attrs, outputs):
    """Gives our outputs, then onnxruntime's. Inputs and outputs go by the names of their ports."""
    model = _model(op_id, inputs, attrs, outputs)
    yield gpu.call(run_model, model, inputs)
    onnxruntime = pytest.importorskip("onnxruntime", reason="ours is right, but onnxruntime is not installed")
    yield onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"]).run(None, inputs)


def _model(op_id, inputs, attrs, outputs):
    # Pyodide imports this module too, and has no onnx.
    from onnx import helper

    def by_position(ports, used):
        return [name if name in used else "" for name in ports]

    package = load_builtin(op_id)
    domain, _, op_type = op_id.removeprefix("ai.onnx").rpartition(".")
    node = helper.make_node(
        op_type, by_position(package.inputs, inputs), by_position(package.outputs, outputs), domain=domain, **attrs
    )
    given = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in inputs.items()
    ]
    graph = helper.make_graph([node], op_type, given, list(map(helper.make_empty_tensor_value_info, outputs)))
    opsets = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()
