"""Takes a model's large weights out, so that it is small enough to copy about, and draws such weights from a seed.

A stripped weight keeps its shape, and holds 256 quantiles of its values in place of them. So the new weight has the
old one's scale and spread, whatever its role. Packed integers count as bytes.
"""

import json

import numpy as np
import onnx
from onnx import TensorProto, external_data_helper

MOST_KEPT_BYTES = 8192
QUANTILES = (np.arange(256) + 0.5) / 256
SAMPLED_VALUES = 100_000
STORED_AS = {TensorProto.FLOAT: np.float32, TensorProto.FLOAT16: np.float16} | dict.fromkeys(
    [TensorProto.UINT8, TensorProto.INT8, TensorProto.UINT4, TensorProto.INT4], np.uint8
)
NOTE = "stripped"


def strip(source, target, kept=()):
    """`kept` names weights that stay as they are."""
    model = onnx.load(source, load_external_data=False)
    is_external, counts = any(map(external_data_helper.uses_external_data, model.graph.initializer)), {}
    onnx.load_external_data_for_model(model, str(source.parent))
    for tensor in model.graph.initializer:
        if tensor.name not in kept and tensor.data_type in STORED_AS and len(data := tensor.raw_data) > MOST_KEPT_BYTES:
            values = np.frombuffer(data, STORED_AS[tensor.data_type])
            sample = np.random.default_rng(0).choice(values, SAMPLED_VALUES)
            tensor.raw_data = np.quantile(sample, QUANTILES, method="nearest").tobytes()
            counts[tensor.name] = values.size
    save_stripped(model, counts, is_external, target)


def save_stripped(model, counts, is_external, target):
    """`counts` has the number of values of each weight that holds only quantiles."""
    model.metadata_props.add(key=NOTE, value=json.dumps({"external": is_external, "counts": counts}))
    onnx.save(model, target)


def fill(source, target):
    """Weights that lay in a file beside the model go to one again."""
    model, random = onnx.load(source), np.random.default_rng(0)
    note = json.loads(model.metadata_props.pop().value)
    for tensor in model.graph.initializer:
        if count := note["counts"].get(tensor.name):
            quantiles = np.frombuffer(tensor.raw_data, STORED_AS[tensor.data_type])
            tensor.raw_data = quantiles[np.frombuffer(random.bytes(count), np.uint8)].tobytes()
    onnx.save(model, target, save_as_external_data=note["external"], location=f"{target.name}.data")
