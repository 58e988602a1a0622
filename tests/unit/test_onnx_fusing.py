"""Which nodes fuse. That they then give the same results is tested in the browser."""

import sys

import numpy as np
import pytest

from tests.support.onnx_fusion_cases import FUSED, LEFT_ALONE
from tests.support.onnx_graphs import make_model, prepared
from wgkernels.onnx.rewriting.preparing import open_graph, optimize
from wgkernels.plan import DeviceInfo


@pytest.mark.parametrize("name", LEFT_ALONE)
def test_a_near_miss_is_left_alone(name):
    model, _ = LEFT_ALONE[name].build()
    assert [node.op_id.rpartition(".")[2] for node in prepared(model).nodes] == LEFT_ALONE[name].calls.split()


@pytest.mark.parametrize("name", FUSED)
@pytest.mark.parametrize("reader", ["the caller", "a node"])
def test_no_value_that_is_read_elsewhere_is_lost(name, reader):
    case = FUSED[name]
    for inner in {node.output[0] for node in case.build()[0].graph.node} - set(case.outputs.split(", ")):
        nodes, output = ("", inner) if reader == "the caller" else (f"  extra = Cast<to = 6>({inner})", "extra")
        graph = prepared(case._replace(nodes=case.nodes + nodes, outputs=f"{case.outputs}, {output}").build()[0])
        known = {*graph.constants, *case.inputs}
        for node in graph.nodes:
            assert known.issuperset(node.reads()), f"with {inner} read, {node} lacks an input"
            known.update(node.outputs)
        assert known.issuperset(graph.output_names)


def test_a_folded_batch_norm_needs_neither_its_statistics_nor_the_old_filters():
    case = FUSED["batch norm"]
    [node] = prepared(case.build()[0]).nodes
    assert case.weights.keys().isdisjoint(node.reads())


def residual_blocks(count):
    block = "r{n} = Relu(x{n})  s{n} = Add(r{n}, x{n})  x{next} = LayerNormalization(s{n}, gain)"
    nodes = "  ".join(block.format(n=n, next=n + 1) for n in range(count))
    return make_model(
        nodes, "float[N, 4] x0", f"x{count}", weights={"gain": np.ones(4, np.float32)}
    ).SerializeToString()


def calls_between_pauses(content):
    """Of functions, as a model is opened."""

    def steps():
        yield from optimize((yield from open_graph(content, DeviceInfo())))

    def count(*_):
        counts[-1] += 1

    counts = [0]
    sys.setprofile(count)
    try:
        for _ in steps():
            counts.append(0)
    finally:
        sys.setprofile(None)
    return counts


def test_opening_is_linear_in_nodes_and_pauses_often():
    prepared(residual_blocks(1))  # Loads the packages.
    small, large = (calls_between_pauses(residual_blocks(count)) for count in (100, 800))
    assert sum(large) < 8.2 * sum(small)
    assert max(large) < sum(large) / 10
