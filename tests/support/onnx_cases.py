"""ONNX's own single-node test cases, generated from the installed `onnx` package."""

import importlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from wgkernels.dtypes import DTYPES

# A few cases of these operators expand to a single node of another.
_EXPANDED_FROM = {"Cast": "CastLike", "Identity": "Clip"}

# onnx 1.24 changed the expected values of these.
_CHANGED = {
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
    "test_maxunpool_export_with_output_shape",
    "test_resize_downsample_scales_cubic_align_corners",
    "test_resize_downsample_scales_linear_align_corners",
}


@dataclass(frozen=True)
class NodeCase:
    """`inputs` and `outputs` follow the node's positions, with None for an optional one that it skips."""

    name: str
    inputs: list
    attrs: dict
    outputs: list
    opset: int
    model: object
    feeds: dict
    rtol: float
    atol: float


@cache
def node_cases(op_type):
    """Every case of one operator. Strings among the attributes are `str`, and tensors are arrays."""
    # Pyodide imports the test modules too, and has no onnx.
    import onnx
    from onnx.backend.test.case import node as registry
    from packaging.version import Version

    # A module registers its cases on import. Importing all of them, as `collect_testcases` does, is slow.
    for path in sorted(Path(registry.__file__).parent.glob("[!_]*.py")):
        source = path.read_text(encoding="utf-8")
        if path.stem == op_type.lower() or any(
            f'"{name}"' in source for name in (op_type, _EXPANDED_FROM.get(op_type))
        ):
            with np.errstate(all="ignore"):
                importlib.import_module(f"{registry.__name__}.{path.stem}")

    cases = [_convert(case) for case in registry._NodeTestCases if sole_operator(case.model) == op_type]
    if Version(onnx.__version__) < Version("1.24"):
        cases = [case for case in cases if case.name not in _CHANGED]
    if not cases:
        raise LookupError(f"onnx has no node cases for {op_type}")
    return cases


def sole_operator(model):
    """None unless the model has exactly one node."""
    return model.graph.node[0].op_type if len(model.graph.node) == 1 else None


def has_only(model, dtypes=DTYPES, *, in_containers=False):
    """Whether all of the model's inputs and outputs are tensors of these dtypes, or else containers of those."""

    def code_in(declared):
        kind = declared.WhichOneof("value")
        if in_containers and kind in ("sequence_type", "optional_type"):
            return code_in(getattr(declared, kind).elem_type)
        return declared.tensor_type.elem_type

    codes = {DTYPES[dtype].onnx_code for dtype in dtypes}
    return all(code_in(value.type) in codes for value in (*model.graph.input, *model.graph.output))


def _convert(case):
    from onnx.helper import get_attribute_value

    (node,) = case.model.graph.node
    ((inputs, outputs),) = case.data_sets
    return NodeCase(
        name=case.name,
        inputs=_by_position(node.input, inputs),
        attrs={attribute.name: _plain(get_attribute_value(attribute)) for attribute in node.attribute},
        outputs=_by_position(node.output, outputs),
        opset=next(opset.version for opset in case.model.opset_import if opset.domain == node.domain),
        model=case.model,
        feeds={arg.name: _plain(value) for arg, value in zip(case.model.graph.input, inputs, strict=True)},
        rtol=case.rtol,
        atol=case.atol,
    )


def _by_position(names, values):
    remaining = iter(values)
    return [_plain(next(remaining)) if name else None for name in names]


def _plain(value):
    from onnx import TensorProto, numpy_helper

    if isinstance(value, TensorProto):
        return numpy_helper.to_array(value)
    if isinstance(value, np.generic):
        return np.asarray(value)
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, list):
        return [_plain(member) for member in value]
    return value
