"""Over every built-in operator: a value means what it would to NumPy, however it is spelt, or the call is refused."""

import random
import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.support.example_calls import EXAMPLES
from wgkernels import CallError
from wgkernels.kernel.call import Call, frozen
from wgkernels.kernel.shortcut import recognize
from wgkernels.package import load_builtin
from wgkernels.plan import DeviceInfo, make_plan
from wgkernels.plan.settings import resolve_attributes

each_example = pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.id)

REFUSED = object()
NAN, INF = float("nan"), float("inf")
ITEMS = [0, -0.0, False, 1, 1.0, True, -1, 2, 2.0, 1.5, 2**24 + 1, 2**32 + 1, 2**53, 1e39, INF, NAN, "1", "Relu"]


def spellings(item):
    scalars = [item, np.array(item)[()], np.array(item)]
    return [*scalars, *([scalar] for scalar in scalars), (item,), np.array([item])]


def meaning(item, attribute):
    """What one item stands for."""
    kind = attribute.kind.removesuffix("s")
    if kind == "string" or isinstance(item, str):
        fits = kind == "string" and isinstance(item, str)
    elif kind == "flag":
        fits = item in (0, 1)
    elif kind == "int":
        is_switch = attribute.choices and {*attribute.choices} <= {-1, 0, 1}
        fits = is_switch if isinstance(item, bool) else float(item).is_integer()
    else:
        fits = item == INF or abs(item) <= float(np.finfo(np.float32).max)
    value = [item] if attribute.kind.endswith("s") else item
    return value if fits and value in (attribute.choices or [value]) else REFUSED


def sorted_out(package, inputs, attrs, outputs=None):
    return Call(package, None, inputs, attrs, None, outputs)


def plan(package, inputs, attrs, outputs=None):
    return make_plan(package, sorted_out(package, inputs, attrs, outputs).request(None, None), DeviceInfo())


@each_example
def test_a_setting_means_one_thing_in_every_spelling(example):
    package, (inputs, attrs, _) = load_builtin(example.op_id), example.call()
    generator = random.Random(example.id)
    for name, attribute in package.attributes.items():
        assert attribute.kind in ("int", "float", "flag", "string", "ints", "floats", "strings"), name
        others, meanings = {key: value for key, value in attrs.items() if key != name}, {}
        for item in ITEMS:
            want = meaning(item, attribute)
            for given in generator.sample(spellings(item), 3):
                for key in (frozen({name: given}), recognize("", (name,), (given,))):
                    if key and not isinstance(given, np.ndarray):  # No shortcut is kept for an array that is no data.
                        assert meanings.setdefault(key, want) == want, (name, given)
                is_input = name in package.inputs and not isinstance(item, str) and generator.random() < 0.5
                parts = (inputs | {name: given}, others) if is_input else (inputs, others | {name: given})
                call = sorted_out(package, *parts)
                if want is REFUSED:
                    with pytest.raises(CallError, match=rf"^{package.op_id}: (the attribute )?{name} must be "):
                        resolve_attributes(package, call.attrs, call.specs)
                else:
                    got = resolve_attributes(package, call.attrs, call.specs)[name]
                    assert got == want and bool not in map(type, got if isinstance(got, list) else [got]), (name, given)


@each_example
def test_an_axis_or_a_list_that_does_not_fit_is_refused(example):
    """The helper functions wrap an axis round, and a short list could be made up with defaults."""
    package, (inputs, attrs, outputs) = load_builtin(example.op_id), example.call()
    wrong = [(name, 2**32 + 1) for name in ("axis", "axes") if name in package.attributes]
    for name in ("kernel_shape", "strides", "dilations", "pads", "perm", "repeats", "scales", "sizes"):
        if len(attrs.get(name, ())) > 1:
            wrong += [(name, attrs[name][0]), (name, []), (name, [*attrs[name], 1])]
    assert plan(package, inputs, attrs, outputs).passes
    for name, value in wrong:
        with pytest.raises(CallError):
            plan(package, inputs, attrs | {name: value}, outputs)


@each_example
def test_an_awkward_number_gives_a_plan_or_an_error_about_the_call(example):
    package, (inputs, attrs, outputs) = load_builtin(example.op_id), example.call()
    generator = random.Random(example.id)
    for name, attribute in package.attributes.items():
        if "string" not in attribute.kind:
            for value in generator.sample([0, -1, 2**24 + 1, 2**53 + 1, 2**63 - 1, -(2**63), INF, []], 3):
                try:
                    plan(package, inputs, attrs | {name: value}, outputs)
                except CallError as error:
                    assert package.op_id in str(error) and "within 32 bits" not in str(error), (name, value)


@each_example
def test_lists_keep_their_values_and_their_kind(example):
    package, (inputs, attrs, outputs) = load_builtin(example.op_id), example.call()
    call = sorted_out(package, {name: array.tolist() for name, array in inputs.items()}, attrs, outputs)
    for name, array in inputs.items():
        assert_array_equal(call.data[name], array)
        if array.dtype.kind in "fb":
            assert call.data[name].dtype == array.dtype, name


@each_example
def test_no_integer_is_rounded_where_the_port_takes_integers(example):
    package, generator = load_builtin(example.op_id), random.Random(example.id)
    for name, port in package.inputs.items():
        if name not in package.attributes and any("int" in dtype for dtype in package.allowed_dtypes(port)):
            for power in (24, 31, 53, 63, 64):
                value = generator.choice((1, -1)) * (2**power + 2 * generator.randrange(1000) + 1)
                try:
                    got = sorted_out(package, {name: [value]}, {}).data[name]
                except CallError as error:
                    assert str(error).startswith(f"{package.op_id}: {name} ")
                else:
                    assert got.tolist() == [value]


@pytest.mark.parametrize(
    "op, inputs, attrs, dtypes",
    [
        ("Add", [[1], [0.5]], {}, "float32 float32"),
        ("Div", [[1], [2]], {}, "float32 float32"),
        ("Add", [[2**30], [0.5]], {}, "float32 float32"),
        ("Add", [np.float32([1]), 123456789], {}, "float32 float32"),
        ("Add", [np.int32([1]), np.int64([1])], {}, "int64 int64"),
        ("Equal", [[16777217], [1]], {}, "int32 int32"),
        ("Equal", [np.float32([1]), [2**40]], {}, "float32 float32"),
        ("Equal", [[1], [2**40]], {}, "int64 int64"),
        ("Where", [[1], [True], False], {}, "bool bool bool"),
        ("Gather", [[1], np.uint32([0])], {}, "float32 int64"),
        ("Gather", [[1], []], {}, "float32 int32"),
        ("Attention", [[1], [1], [1], [0.0, 1.0]], {}, "float32 float32 float32 float32"),
        ("DequantizeLinear", [[1], 0.5, -1], {}, "int8 float32 int8"),
        ("QuantizeLinear", [[1], 0.5, 0], {"output_dtype": 3}, "float32 float32 int8"),
    ],
)
def test_ports_that_share_a_dtype_settle_it_together(op, inputs, attrs, dtypes):
    package = load_builtin(op)
    named = dict(zip(package.inputs, inputs, strict=False))
    specs = sorted_out(package, named, attrs).specs
    assert [specs[name].dtype for name in named] == dtypes.split()


@pytest.mark.parametrize(
    "op, inputs, attrs, message",
    [
        ("Mod", [[123456789], [10]], {}, "A holds 123456789, which is too large to compute with exactly in float32."),
        ("Gather", [[123456789], [0]], {}, "Pass an array of int32 or int64 to compute in integers, or write floats."),
        ("Add", [[2**24], [1]], {}, "A holds 16777216"),
        ("Equal", [[16777216.0], [16777217]], {}, "B holds 16777217"),
        ("Equal", [np.float32([16777216]), [16777217]], {}, "B holds 16777217, which float32 cannot hold exactly."),
        ("Less", [2049, np.float16([2048])], {}, "A holds 2049, which float16 cannot hold exactly."),
        ("Add", [np.int64([0]), [2**53 + 1, 1.0]], {}, "B has values that int64 cannot hold."),
        ("Add", [[1], 10**30], {}, "B holds a whole number of more than 64 bits."),
        ("Gather", [[1, 2], [True, False]], {}, "indices must hold integers, not True and False."),
        ("Attention", [[1], [1], [1], [0, 0]], {}, "attn_mask means one thing as bools and another as numbers."),
        ("DequantizeLinear", [[2**31], 1, 0], {}, "x has values that uint8, int8, int16, uint16 or int32 cannot hold."),
        ("MatMulInteger", [[200], [1], -1], {}, "a and a_zero_point must share a dtype, but neither uint8 nor int8"),
        ("QuantizeLinear", [[1], 1, np.uint8(0)], {"output_dtype": 3}, "is 3 (int8), but y_zero_point is uint8."),
        ("Concat", [[np.float32([1]), np.float32([1, 2])]], {"axis": 0}, "input0 is a list of arrays"),
        ("Range", [5], {}, "limit is required."),
        ("Range", [2**31, 0, -(2**30)], {"dtype": 6}, "the range from 2147483648 to 0 does not fit"),
        ("Range", [2**53 + 1, 2**53 + 3], {}, "integers must lie within 2^53"),
        ("Range", [0, INF], {}, "must be finite"),
        ("HannWindow", [], {}, "size is required."),
        ("HannWindow", [-1], {}, "size must be from 0 to 2^24, but is -1."),
    ],
)
def test_what_would_be_a_guess_is_refused(op, inputs, attrs, message):
    package = load_builtin(op)
    with pytest.raises(CallError, match=re.escape(message)):
        plan(package, dict(zip(package.inputs, inputs, strict=False)), attrs)
