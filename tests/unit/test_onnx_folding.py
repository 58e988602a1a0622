"""Shape arithmetic on the host: that it is right, and that nothing else runs there."""

import numpy as np
import pytest

from tests.support.onnx_cases import has_only, node_cases
from tests.support.onnx_graphs import make_model
from wgkernels import CallError
from wgkernels.onnx.model.graph import Node
from wgkernels.onnx.model.reading import read_graph
from wgkernels.onnx.nodes.folding import ARITHMETIC, MAX_HOST_ELEMENTS, fold
from wgkernels.onnx.nodes.placement import Placement
from wgkernels.onnx.nodes.symbolic import host_array
from wgkernels.steps import finish
from wgkernels.tracing import Trace


@pytest.mark.parametrize("op_id", ARITHMETIC)
def test_folding_passes_onnxs_node_cases(op_id):
    cases = [case for case in node_cases(op_id.removeprefix("ai.onnx.")) if has_only(case.model)]
    cases = [case for case in cases if max(output.size for output in case.outputs) <= MAX_HOST_ELEMENTS]
    cases = [case for case in cases if "empty_set" not in case.name]  # On the host, that is an error.
    assert cases
    for case in cases:
        results = fold(Node(op_id, [], ["output"] * len(case.outputs), case.attrs), case.inputs)
        for got, want in zip(results, case.outputs, strict=True):
            np.testing.assert_allclose(got, want, case.rtol, case.atol, err_msg=case.name, strict=True)


@pytest.mark.parametrize(
    "op_type, inputs",
    [("Range", [0, 1 << 60, 1]), ("ConstantOfShape", [[1 << 15] * 2]), ("Add", [[[1]] * 4096, [1] * 4096])],
)
def test_a_large_value_is_refused_before_it_is_made(op_type, inputs):
    with pytest.raises(CallError, match="past the limit of 131,072 elements"):
        fold(Node(f"ai.onnx.{op_type}", [], ["output"]), [np.array(value) for value in inputs])


def test_a_large_expansion_to_a_traced_shape_is_refused_too():
    shape = host_array([Trace().input(1 << 20)], [1], np.int64)
    with pytest.raises(CallError, match="past the limit of 131,072 elements"):
        fold(Node("ai.onnx.Expand", [], ["output"]), [np.array(1), shape])


@pytest.mark.parametrize(
    "nodes, on_host",
    [
        ("s = Shape(x)  n = Gather(s, first)  c = Concat<axis = 0>(n, rest)  y = Reshape(x, c)", "s n c"),
        ("doubled = Add(sizes, sizes)  y = Expand(x, doubled)", "doubled"),
        ("n = Size(x)  f = Cast<to = 1>(n)  root = Sqrt(f)  y = Div(x, root)", "n f root"),
        ("y = Add(sizes, sizes)", ""),
        ("s = Shape(x)  full = Expand(rest, s)  y = Neg(full)", "s"),
        ("s = Shape(x)  y = Gather(table, s)", "s"),
    ],
)
def test_only_arithmetic_on_shapes_runs_on_the_host(nodes, on_host):
    weights = {"first": np.int64([0]), "rest": np.int64([-1]), "table": np.zeros(100)}
    graph = finish(read_graph(make_model(nodes, "float[N, M] x, int64[2] sizes", weights=weights).SerializeToString()))
    assert {node.name for node in Placement(graph).on_host} == set(on_host.split())
