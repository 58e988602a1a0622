"""Small ONNX models, written in ONNX's text form."""

import numpy as np

from wgkernels.onnx.rewriting.preparing import open_graph, optimize
from wgkernels.plan import DeviceInfo
from wgkernels.steps import finish


def make_model(nodes, inputs, outputs="y", *, weights=None, opset=21):
    """`inputs` and `outputs` are as in a signature, such as "float[N, 3] x, int64 n". `weights` are arrays by name."""
    # Pyodide imports the test modules too, and has no onnx.
    import onnx

    header = f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1]>'
    model = onnx.parser.parse_model(f"{header} model ({inputs}) => ({outputs}) {{ {nodes} }}")
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.asarray(array), name) for name, array in (weights or {}).items()
    )
    return model


def with_integer_weights(model, dtype, **shapes):
    """Random ones over the whole range of `dtype`, which may be int4."""
    import ml_dtypes
    import onnx

    limits, generator = ml_dtypes.iinfo(dtype), np.random.default_rng(0)
    for name, shape in shapes.items():
        values = generator.integers(limits.min, limits.max + 1, shape).astype(dtype)
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(values), name))
    return model


def moved_to_files(model, least_bytes=0):
    """Makes its weights external, and gives their files by name."""
    from onnx.external_data_helper import set_external_data

    files = {}
    for weight in model.graph.initializer:
        if len(weight.raw_data) >= least_bytes:
            files[weight.name] = weight.raw_data
            set_external_data(weight, weight.name)
            weight.ClearField("raw_data")
    return files


def signature(arrays):
    """The inputs that take these arrays."""
    types = {"float32": "float", "float64": "double"}
    return ", ".join(
        f"{types.get(array.dtype.name, array.dtype.name)}{list(array.shape) or ''} {name}"
        for name, array in arrays.items()
    )


def evaluate(model, feeds):
    """By ONNX's reference implementation."""
    from onnx.reference import ReferenceEvaluator

    with np.errstate(all="ignore"):
        return ReferenceEvaluator(model).run(None, feeds)


def prepared(model, info=None):
    """The graph that a session would run. `model` may be its bytes."""
    graph = finish(open_graph(model if isinstance(model, bytes) else model.SerializeToString(), info or DeviceInfo()))
    finish(optimize(graph))
    return graph
