"""An ONNX model to show until the visitor chooses one."""

import numpy as np

from wgkernels.onnx.schema import parse_model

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
    model, rng = parse_model(b""), np.random.default_rng(0)
    model.opset_import.add(version=17)
    graph = model.graph
    for operator, inputs, output in _NODES:
        graph.node.add(op_type=operator, input=inputs, output=[output])
    for name, shape in _WEIGHTS.items():
        values = rng.standard_normal(shape, np.float32) / shape[0] ** 0.5
        graph.initializer.add(name=name, data_type=_FLOAT, dims=shape, raw_data=values.tobytes())
    for values, name, width in [(graph.input, "tokens", 96), (graph.output, "probabilities", 10)]:
        dims = [{"dim_param": "batch"}, {"dim_param": "length"}, {"dim_value": width}]
        values.add(name=name, type={"tensor_type": {"elem_type": _FLOAT, "shape": {"dim": dims}}})
    return model.SerializeToString()
