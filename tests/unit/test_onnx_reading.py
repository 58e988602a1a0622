"""Reading a model, and saying what is wrong with one."""

import random

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from tests.support.onnx_fusion_cases import FUSED
from tests.support.onnx_graphs import make_model, prepared
from wgkernels import ModelError
from wgkernels.onnx.model import schema, wire
from wgkernels.onnx.model.reading import read_graph
from wgkernels.onnx.model.tensors import HOST_DTYPES
from wgkernels.steps import finish


def read(model):
    return finish(read_graph(model.SerializeToString()))


@pytest.mark.parametrize("ours", wire.Message.__subclasses__())
def test_the_schema_is_a_part_of_onnxs(ours):
    nested = {
        schema.Dimension: onnx.TensorShapeProto.Dimension,
        schema.TensorType: onnx.TypeProto.Tensor,
        schema.ContainerType: onnx.TypeProto.Sequence,
    }
    theirs = (nested.get(ours) or getattr(onnx, ours.__name__)).DESCRIPTOR
    for name, field in ours.fields.items():
        original = theirs.fields_by_name[name]
        delimited = dict.fromkeys([original.TYPE_STRING, original.TYPE_BYTES, original.TYPE_MESSAGE], 2)
        wire_type = ({original.TYPE_DOUBLE: 1, original.TYPE_FLOAT: 5} | delimited).get(original.type, 0)
        assert (field.number, field.kind.wire_type, field.is_repeated) == (
            original.number,
            wire_type,
            original.is_repeated,
        )


def test_attributes_of_every_kind_are_read():
    attrs = {
        "f": -0.5,
        "i": -(2**63),
        "s": "é",
        "floats": [1.0, 2.5],
        "ints": [0, 127, 128, -1, 2**63 - 1],
        "strings": ["a", ""],
    }
    model = make_model("y = Neg(x)", "float[2] x")
    model.graph.node[0].attribute.extend(helper.make_attribute(*item) for item in attrs.items())
    assert read(model).nodes[0].attrs == attrs


def test_a_large_weight_is_a_view_of_the_file():
    weights = {"large": np.arange(5000, dtype=np.float32), "small": np.float32([2])}
    content = make_model("y = Mul(large, small)", "", weights=weights).SerializeToString()
    constants = finish(read_graph(content)).constants
    assert [np.shares_memory(constants[name], np.frombuffer(content, np.uint8)) for name in weights] == [True, False]
    np.testing.assert_array_equal(constants["large"], weights["large"])


def test_subgraphs_list_what_they_capture_and_keep_their_names_apart():
    nodes = """
        y = If(flag) <
            then_branch = first () => (t) { two = Constant<value_float = 2.0>()  t = Mul(late, two) },
            else_branch = second () => (t) { two = Constant<value_float = 3.0>()  t = Add(x, two) }
        >
        late = Neg(x)
    """
    graph = read(make_model(nodes, "float[2] x, bool flag"))
    negation, choice = graph.nodes
    (late, two), (x, three) = (branch.captures for branch in choice.graphs.values())
    assert (late, x, graph.constants[two], graph.constants[three]) == (*negation.outputs, "x", 2, 3)
    assert choice.reads() == ["flag", late, two, x, three]


def test_subgraphs_nest_only_so_deep():
    graph = helper.make_graph([], "leaf", [], [onnx.ValueInfoProto(name="x")])
    for _ in range(32):
        nodes = [helper.make_node("Loop", [], ["y"], body=graph)]
        graph = helper.make_graph(nodes, "loop", [], [onnx.ValueInfoProto(name="y")])
    model = make_model("y = Loop()", "float[2] x")
    model.graph.node[0].attribute.add(name="body").g.CopyFrom(graph)
    with pytest.raises(ModelError, match="nest more than 32 deep"):
        read(model)


def test_containers_are_described_as_onnxruntime_does():
    graph = read(make_model("y = Identity(a)", "seq(float[2]) a, optional(seq(int64[2])) b, optional(double[N]) c"))
    assert [(arg.type, arg.shape, graph.dtypes[arg.name]) for arg in graph.inputs] == [
        ("seq(tensor(float))", None, "seq(float32)"),
        ("optional(seq(tensor(int64)))", None, "optional(seq(int64))"),
        ("optional(tensor(double))", ["N"], "optional(float64)"),
    ]


@pytest.mark.parametrize("raw", [True, False])
@pytest.mark.parametrize("dtype", HOST_DTYPES)
def test_a_weight_is_read_however_it_is_stored(dtype, raw):
    array = np.array([[0, 1, -2], [100, -128, 7]]).astype(dtype)
    model = make_model("y = Identity(w)", "")
    code = helper.np_dtype_to_tensor_dtype(array.dtype)
    model.graph.initializer.append(helper.make_tensor("w", code, array.shape, array.tobytes() if raw else array, raw))
    np.testing.assert_array_equal(read(model).constants["w"], array, strict=True)


def test_nodes_are_put_in_order_and_the_unused_are_dropped():
    graph = prepared(make_model("y = Neg(a)  unused = NonZero(x)  a = Abs(x)", "float[2] x"))
    assert [node.op_id for node in graph.nodes] == ["ai.onnx.Abs", "ai.onnx.Neg"]


def with_functions(nodes, functions):
    header = '<ir_version: 10, opset_import: ["": 21, "own": 1]>'
    prefix = '<domain: "own", opset_import: ["": 21, "own": 1]>'
    text = f"{header} model (float[2] x) => (y) {{ {nodes} }} " + " ".join(f"{prefix} {each}" for each in functions)
    return onnx.parser.parse_model(text)


def test_each_call_of_a_function_has_its_own_values_and_attributes():
    leak = "Leak <slope: float = 0.5> (a) => (b) { flipped = Neg(a)  b = LeakyRelu<alpha: float = @slope>(flipped) }"
    nodes = prepared(with_functions("h = own.Leak(x)  y = own.Leak<slope = 0.25>(h)", [leak])).nodes
    assert [node.attrs.get("alpha") for node in nodes] == [None, 0.5, None, 0.25]
    assert [node.inputs for node in nodes] == [["x"], *(node.outputs for node in nodes[:-1])]
    assert nodes[0].outputs != nodes[2].outputs


@pytest.mark.parametrize(
    "functions, cause",
    [
        (["F0 (a) => (b) { b = own.F0(a) }"], "more than 64 deep"),
        ([f"F{i} (a) => (b) {{ h = own.F{i + 1}(a)  b = own.F{i + 1}(h) }}" for i in range(30)], "more than 100,000"),
    ],
)
def test_functions_without_end_are_refused(functions, cause):
    with pytest.raises(ModelError, match=cause):
        prepared(with_functions("y = own.F0(x)", functions))


def test_a_weight_that_is_listed_as_an_input_is_not_one():
    graph = prepared(make_model("y = Add(x, w)", "float[2] x, float[2] w", weights={"w": np.ones(2, np.float32)}))
    assert [arg.name for arg in graph.inputs] == ["x"]
    assert (list(graph.overridable), graph.known("w")) == (["w"], None)


def with_weight(data_type=TensorProto.FLOAT, **fields):
    model = make_model("y = Identity(w)", "")
    model.graph.initializer.append(TensorProto(name="w", data_type=data_type, **fields))
    return model


@pytest.mark.parametrize(
    "model, message",
    [
        (b"", "its 0 bytes hold no whole graph"),
        (b"<!doctype html><title>Not found</title>", "not an ONNX model.*<!doctype html>"),
        (b"version https://git-lfs.github.com/spec/v1\n", "not an ONNX model.*git-lfs"),
        (make_model("y = Neg(missing)", "float[2] x"), "nothing gives the value 'missing'"),
        (make_model("a = Neg(x)", "float[2] x"), "nothing gives the value 'y'"),
        (make_model("y = Neg(x)  y = Abs(x)", "float[2] x"), "gives 'y', which exists already"),
        (make_model("y = Add(x, a)  a = Neg(y)", "float[2] x"), "waits on a cycle"),
        (with_weight(dims=[3], raw_data=bytes(8)), r"'w' is float32\[3\], but has 8 bytes"),
        (with_weight(0, dims=[2], raw_data=bytes(8)), "the weight 'w' has no data type"),
        (with_weight(99, dims=[2], raw_data=bytes(8)), "the data type 99"),
        (make_model("w = Constant<value = 1>()  y = Neg(w)", ""), "the weight 'w' has no data type"),
        (with_weight(dims=[1 << 40], float_data=[1]), "but has 4 bytes"),
        (with_weight(dims=[-1], raw_data=bytes(8)), r"has the shape \[-1\]"),
        (with_weight(dims=[1], data_location=TensorProto.EXTERNAL), "the external data of 'w' is described as"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_model_is_refused_with_the_cause(model, message):
    with pytest.raises(ModelError, match=message):
        prepared(model)


def test_a_model_that_is_cut_short_anywhere_is_refused():
    content = make_model("y = Add(x, w)", "float[2] x", weights={"w": np.ones(2, np.float32)})
    del content.opset_import[1:]
    content = content.SerializeToString()
    for length in range(len(content)):
        with pytest.raises(ModelError):
            prepared(content[:length])


@pytest.mark.parametrize("name", FUSED)
def test_a_changed_byte_raises_nothing_but_a_model_error(name):
    content, rng, refused = FUSED[name].build()[0].SerializeToString(), random.Random(name), 0
    for _ in range(60):
        changed = bytearray(content)
        changed[rng.randrange(len(changed))] ^= 1 << rng.randrange(8)
        try:
            prepared(bytes(changed))
        except ModelError:
            refused += 1
    assert refused
