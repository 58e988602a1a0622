"""Which nodes fuse. That they then give the same results is tested in the browser."""

import pytest

from tests.support.onnx_fusion_cases import FUSED, LEFT_ALONE
from wgkernels.onnx.fusions import fuse
from wgkernels.onnx.reading import read_graph
from wgkernels.onnx.rules import apply_rules


def fused(model):
    graph = read_graph(model.SerializeToString())
    apply_rules(graph)
    fuse(graph)
    return graph


@pytest.mark.parametrize("name", LEFT_ALONE)
def test_a_near_miss_is_left_alone(name):
    model, _ = LEFT_ALONE[name].build()
    assert [node.op_id.rpartition(".")[2] for node in fused(model).nodes] == LEFT_ALONE[name].calls.split()


@pytest.mark.parametrize("name", FUSED)
@pytest.mark.parametrize("reader", ["the caller", "a node"])
def test_no_value_that_is_read_elsewhere_is_lost(name, reader):
    case = FUSED[name]
    for inner in {node.output[0] for node in case.build()[0].graph.node} - set(case.outputs.split(", ")):
        nodes, output = ("", inner) if reader == "the caller" else (f"  extra = Neg({inner})", "extra")
        graph = fused(case._replace(nodes=case.nodes + nodes, outputs=f"{case.outputs}, {output}").build()[0])
        known = {*graph.constants, *case.inputs}
        for node in graph.nodes:
            assert known.issuperset(node.reads()), f"with {inner} read, {node} lacks an input"
            known.update(node.outputs)
        assert known.issuperset(graph.output_names)


def test_a_folded_batch_norm_needs_neither_its_statistics_nor_the_old_filters():
    case = FUSED["batch norm"]
    [node] = fused(case.build()[0]).nodes
    assert case.weights.keys().isdisjoint(node.reads())
