"""What `create` says of a model that cannot run."""

import numpy as np
import onnx
import pytest

from tests.support.onnx_graphs import make_model, prepared
from wgkernels.errors import ModelError
from wgkernels.onnx.analysis.forms import Forms
from wgkernels.onnx.model.graph import Node
from wgkernels.package import builtin_ids


def obstacles(nodes, inputs="float[2] x", outputs="y", **options):
    with pytest.raises(ModelError) as error:
        prepared(make_model(nodes, inputs, outputs, **options))
    heading, *lines = str(error.value).splitlines()
    assert heading == "This model cannot run, for it needs:"
    return [line.strip() for line in lines]


def test_all_that_cannot_run_is_listed_at_once():
    nodes = """
        a = Det(x)  b = Det(flags)  c = com.microsoft.Nothing(x)  d = Neg(wide)  e = Neg(half)  f = Sqrt(flags)
        g = Relu<slope = 2>(x)  h = Gelu<approximate = "rough">(x)  i = Exp(x, flags)  j = Add(x)  k = Concat(x, a)
    """
    inputs = "float[2] x, double[2] wide, float16[2] half, bool[2] flags, string[2] words"
    assert obstacles(nodes, inputs, "a, b, c, d, e, f, g, h, i, j, k") == [
        "the operator ai.onnx.Det (at 'a', and 1 more)",
        "the operator com.microsoft.Nothing (at 'c')",
        "the dtype float64 (in 'wide', read by the Neg node 'd', and 1 more)",
        "the dtype float16, but this device lacks shader-f16 (in 'half', read by the Neg node 'e', and 1 more)",
        "ai.onnx.Sqrt with bool as its input X (in 'flags', read by the Sqrt node 'f')",
        "ai.onnx.Relu with the attribute slope (at 'g')",
        "ai.onnx.Gelu with approximate = 'rough' (at 'h')",
        "ai.onnx.Exp with an input number 2 (in 'flags', read by the Exp node 'i')",
        "ai.onnx.Add without its input B (at 'j')",
        "ai.onnx.Concat without its attribute axis (at 'k')",
        "the dtype string (in the input 'words')",
    ]


def test_a_branch_is_surveyed_too():
    branches = "then_branch = a () => (float[] p) { p = Det(x) }, else_branch = b () => (float[] q) { q = Abs(x) }"
    assert "the operator ai.onnx.Det (at 'p of graph 1')" in obstacles(f"y = If<{branches}>(c)", "float[2] x, bool c")


@pytest.mark.parametrize(
    "node, words",
    [
        (
            'GroupQueryAttention<num_heads = 2, kv_num_heads = 1>(x, x, "", "", "", n)',
            "key and value must come together",
        ),
        ("Attention<num_heads = 2, do_rotary = 1>(x, x)", "com.microsoft.Attention with do_rotary = 1 (at 'y')"),
        ("QLinearConcat(x)", "QLinearConcat with these inputs and attributes"),
    ],
)
def test_a_form_that_an_operator_does_not_take(node, words):
    [line] = obstacles(f"y = com.microsoft.{node}", "float[2] x, int32[1] n")
    assert words in line


@pytest.mark.parametrize("opset, nodes", [(30, "y = Neg(x)"), (6, "y = PRelu(x, x)")])
def test_an_opset_in_which_an_operator_may_mean_something_else(opset, nodes):
    assert obstacles(nodes, opset=opset) == [f"opset {opset} (7 to 29 run: use onnx.version_converter)"]


@pytest.mark.parametrize(
    "nodes, dtype",
    [
        ("w = Cast<to = 11>(x)  s = Add(w, w)  y = Cast<to = 1>(s)", "float64"),
        ("w = Transpose(wide)  y = Cast<to = 7>(w)", "float64"),
        ("y = Transpose(wide)", "float64"),
        ("n = Cast<to = 7>(x)  w = Cast<to = 11>(n)  t = Transpose(w)  y = Cast<to = 7>(t)", "float64"),
        ("h = Cast<to = 10>(x)  y = Cast<to = 1>(h)", "float16"),
    ],
)
def test_floats_that_float32_would_change_are_refused(nodes, dtype):
    [line] = obstacles(nodes, "float[2, 2] x, double[2, 2] wide")
    assert line.startswith(f"the dtype {dtype}")


def test_every_contrib_attribute_is_taken_at_its_default():
    schemas = pytest.importorskip("onnxruntime.capi._pybind_state").get_all_operator_schema()
    checked = 0
    for schema in schemas:
        if (op_id := f"{schema.domain}.{schema.name}") in builtin_ids():
            for name, attribute in schema.attributes.items():
                if attribute._default_value:
                    value = onnx.helper.get_attribute_value(onnx.AttributeProto.FromString(attribute._default_value))
                    node = Node(op_id, [], ["y"], {name: value.decode() if isinstance(value, bytes) else value})
                    assert not [fault for fault in Forms().faults(node) if " with " in fault]
                    checked += 1
    assert checked > 30


def test_a_weight_that_nothing_reads_is_dropped():
    weights = {"w": np.ones(100, np.float64)}
    graph = prepared(make_model("f = Cast<to = 1>(w)  y = Add(x, f)", "float[100] x", weights=weights))
    assert [array.dtype for array in graph.constants.values()] == [np.float32]
