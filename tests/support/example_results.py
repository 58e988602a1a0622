"""What ONNX's reference and onnxruntime make of an example call. Each gives None where it refuses."""

import warnings

import numpy as np
import pytest

from wgkernels.package import builtin_ids, load_builtin

_OPSET = 24
_PACKED = "wgkernels.Packed"
# Operators that were dropped before that opset, or came after it.
_OTHER_OPSETS = {"Upsample": 9, "Scatter": 10, "Multinomial": 21, "BitCast": 26, "CumProd": 26, "SwiGLU": 28}
_OTHER_OPSETS |= dict.fromkeys(("CausalConvWithState", "LinearAttention"), 29)
# Of the attributes that are inputs in a model, those that are not int64.
_INPUT_DTYPES = {"total_sequence_length": np.int32} | dict.fromkeys(("scales", "start", "limit", "delta"), np.float32)
# For the examples' calls: the axis whose size the data decides, and the largest that it can be.
_LARGEST_SIZES = {
    "ai.onnx.NonZero": lambda x: (1, x.size),
    "ai.onnx.Compress": lambda x, condition, axis: (axis, min(x.shape[axis], condition.size)),
    "ai.onnx.Unique": lambda x: (0, x.size),
    "ai.onnx.NonMaxSuppression": lambda _, scores, max_output_boxes_per_class, **__: (
        0,
        scores[..., :max_output_boxes_per_class].size,
    ),
}


def by_reference(op_id, call):
    # Pyodide imports this module too, and has no onnx.
    from onnx.reference import ReferenceEvaluator

    model, feeds = _one_node(op_id, call)
    try:
        with warnings.catch_warnings(action="ignore"):
            return _as_a_kernel_gives(op_id, call, ReferenceEvaluator(model).run(None, feeds))
    except Exception:
        return None


def by_onnxruntime(op_id, call):
    onnxruntime = pytest.importorskip("onnxruntime")
    model, feeds = _one_node(op_id, call)
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        return _as_a_kernel_gives(op_id, call, session.run(None, feeds))
    except Exception:
        return None


def _as_a_kernel_gives(op_id, call, results):
    """Where the data decides a size, a kernel fills up its results with zeros, and gives that size too."""
    if op_id not in _LARGEST_SIZES:
        return results
    axis, largest = _LARGEST_SIZES[op_id](*call.inputs.values(), **call.attrs)
    filled = []
    for result in results:
        widths = np.zeros((result.ndim, 2), int)
        widths[axis, 1] = largest - result.shape[axis]
        filled.append(np.pad(result, widths))
    return [*filled, np.array(results[0].shape[axis], np.int32)]


def _input_dtype(package, name):
    allowed = package.allowed_dtypes(package.inputs[name])
    return _INPUT_DTYPES.get(name, np.int64 if "int64" in allowed else allowed[0])


def _one_node(op_id, call):
    from onnx import helper, numpy_helper

    package = load_builtin(op_id)
    if op_id.startswith(_PACKED):  # Its unsigned weights mean what they do to the operator that it is named for.
        op_id = next(other for other in builtin_ids() if other.endswith(f".{op_id.removeprefix(_PACKED)}"))
    domain, _, op_type = op_id.removeprefix("ai.onnx").rpartition(".")
    feeds = {name: x.astype(np.float32) if x.dtype == np.float16 else x for name, x in call.inputs.items()}
    attrs = dict(call.attrs)
    attrs.pop("counter", None)  # A model has no such attribute: its session counts the runs.
    for name in attrs.keys() & package.inputs.keys():
        feeds[name] = np.array(attrs.pop(name), _input_dtype(package, name), ndmin=int(name == "K"))
    if op_type == "ConstantOfShape":
        attrs["value"] = numpy_helper.from_array(feeds.pop("value"))

    def by_position(ports, used):
        names = ",".join(name if name in used else "" for name in ports).rstrip(",")
        return names.split(",") if names else []

    wanted = [name for name in call.outputs if name != "count"]
    outputs = by_position(package.outputs, wanted) + ["second part"] * (op_type == "Split")
    node = helper.make_node(op_type, by_position(package.inputs, feeds), outputs, domain=domain, **attrs)
    given = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in feeds.items()
    ]
    graph = helper.make_graph([node], op_type, given, list(map(helper.make_empty_tensor_value_info, wanted)))
    opsets = [
        helper.make_opsetid("", _OTHER_OPSETS.get(op_id.removeprefix("ai.onnx."), _OPSET)),
        helper.make_opsetid("com.microsoft", 1),
    ]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), feeds
