"""ONNX's own single-node test cases, generated from the installed `onnx` package."""

import importlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class NodeCase:
    """`inputs` and `outputs` follow the node's positions, with None for an optional one that it skips."""

    name: str
    inputs: list
    attrs: dict
    outputs: list
    opset: int
    model: object
    rtol: float
    atol: float


@cache
def node_cases(op_type):
    """Every case of one operator. Strings among the attributes are `str`, and tensors are arrays."""
    # Pyodide imports the test modules too, and has no onnx.
    from onnx.backend.test.case import node as registry

    # A module registers its cases on import. Importing all of them, as `collect_testcases` does, is slow.
    for path in sorted(Path(registry.__file__).parent.glob("[!_]*.py")):
        if f'"{op_type}"' in path.read_text(encoding="utf-8"):
            importlib.import_module(f"{registry.__name__}.{path.stem}")

    cases = [_convert(case) for case in registry._NodeTestCases if _is_one_node(case, op_type)]
    if not cases:
        raise LookupError(f"onnx has no node cases for {op_type}")
    return cases


def _is_one_node(case, op_type):
    return [node.op_type for node in case.model.graph.node] == [op_type] and "_expanded" not in case.name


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
