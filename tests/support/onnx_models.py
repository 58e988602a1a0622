"""Whole models, for the tests and the benchmark. What is downloaded is kept in the cache.

An *outline* is a model whose large weights have a shape but no data, until `with_seeded_weights` fills them.
"""

import math
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnx.version_converter
from onnx import TensorProto

from wgkernels.cli import cache

MINILM = "Xenova/all-MiniLM-L6-v2"
VOCABULARY = 30522
OPSET = 21


def cached_file(name, make):
    """The path of a file in the cache, which `make(path)` writes the first time."""
    return cache.entry(f"models/{name}", lambda folder: make(folder / name)) / name


def minilm(file="model.onnx"):
    def download(path):
        from huggingface_hub import hf_hub_download

        shutil.copy(hf_hub_download(MINILM, f"onnx/{file}"), path)

    return cached_file(f"minilm-{file}", download)


def minilm_feeds(batch, length):
    """All rows but the first end in padding."""
    rng = np.random.default_rng([batch, length])
    lengths = np.append(length, rng.integers(1, length + 1, batch - 1))
    return {
        "input_ids": rng.integers(0, VOCABULARY, (batch, length)),
        "attention_mask": (np.arange(length) < lengths[:, None]).astype(np.int64),
        "token_type_ids": rng.integers(0, 2, (batch, length)),
    }


def classifier_outline(name, side=224):
    """One of onnx's light image models, in a current opset, for any number of `images` that are `side` pixels wide."""
    model = onnx.load(Path(onnx.__file__).parent / f"backend/test/data/light/light_{name}.onnx")
    graph = model.graph
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    shapes = {name: array.shape for name, array in constants.items() if array.dtype.kind == "f"}
    shapes |= {node.output[0]: constants[node.input[0]] for node in graph.node if node.op_type == "ConstantOfShape"}
    nodes = [node for node in graph.node if node.op_type != "ConstantOfShape"]
    nodes[0].input[0] = "images"
    initializers = []
    for node in nodes:
        if node.op_type == "AveragePool":
            next(each for each in node.attribute if each.name == "kernel_shape").ints[:] = [side // 32] * 2
        elif node.op_type == "Reshape":
            shape = np.append(-1, constants[node.input[1]][1:])
            initializers.append(onnx.numpy_helper.from_array(shape, node.input[1]))
    used = dict.fromkeys(value for node in nodes for value in node.input if value in shapes)
    initializers += [TensorProto(name=name, data_type=TensorProto.FLOAT, dims=shapes[name]) for name in used]

    images = onnx.helper.make_tensor_value_info("images", TensorProto.FLOAT, ["batch", 3, side, side])
    graph.output[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    graph = onnx.helper.make_graph(nodes, name, [images], graph.output, initializers)
    model = onnx.helper.make_model(graph, opset_imports=model.opset_import, ir_version=10)
    return onnx.version_converter.convert_version(model, OPSET)


def classifier_feeds(batch, side=224):
    return {"images": _uniform(np.random.default_rng([batch, side]), (batch, 3, side, side), 0, 1)}


def with_seeded_weights(outline):
    """The model's bytes. Each weight's spread keeps the activations near 1, so that no error is drowned."""
    model, rng = onnx.ModelProto(), np.random.default_rng(0)
    model.CopyFrom(outline)
    roles = {name: (node.op_type, position) for node in model.graph.node for position, name in enumerate(node.input)}
    for tensor in model.graph.initializer:
        if tensor.data_type == TensorProto.FLOAT and not tensor.raw_data and not tensor.float_data:
            tensor.raw_data = _uniform(rng, tensor.dims, *_mean_and_spread(roles[tensor.name], tensor.dims)).tobytes()
    return model.SerializeToString()


def _mean_and_spread(role, shape):
    match role:
        case ("Conv" | "Gemm", 1):
            return 0, math.sqrt(2 / math.prod(shape[1:]))
        case ("BatchNormalization", 1):
            return 0.7, 0.1
        case ("BatchNormalization", 4):
            return 1, 0.1
        case _:
            return 0, 0.1


def _uniform(rng, shape, mean, spread):
    return (rng.random(tuple(shape), np.float32) - np.float32(0.5)) * np.float32(spread * math.sqrt(12)) + mean


def desktop_session(model):
    """onnxruntime on the CPU, without its own fusions."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
