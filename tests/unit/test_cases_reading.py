"""The files test.json and bench.json, short of running them."""

import json

import numpy as np
import pytest

from tests.support.packages import changed, load, starter_json
from wgkernels import PackageError, Spec
from wgkernels.cases import Report, Result, data
from wgkernels.cases.reading import read_cases
from wgkernels.package import load_builtin
from wgkernels.package.case_files import parse_case_file
from wgkernels.package.document import Node


def read(changes, name="test.json", package=None):
    return read_cases(parse_case_file(name, json.dumps(changed(starter_json(name), changes))), package or load())


def array(tensor, shape, dtype):
    root = Node({"fixtureArrays": {"pair": [7, 8]}}, "test.json")
    return data.input_array(Node(tensor, "test.json"), Spec(shape, dtype), root, 0)


@pytest.mark.parametrize(
    "given, dtype, expected",
    [
        ({"kind": "values", "values": ["NaN", "-Infinity", 0.5]}, "float16", [np.nan, -np.inf, 0.5]),
        ({"kind": "values", "values": ["9007199254740993", -1, 2.0]}, "int64", [2**53 + 1, -1, 2]),
        ({"kind": "values", "values": [0, 1]}, "bool", [False, True]),
        ({"kind": "values", "values": {"$ref": "#/fixtureArrays/pair"}}, "uint8", [7, 8]),
        ({"kind": "values", "values": []}, "int32", []),
        ({"kind": "constant", "value": -3}, "int8", [[-3, -3]]),
        ({"kind": "constant", "value": 2}, "float32", 2),
        ({"kind": "cycle", "values": [1, 2]}, "int32", [[1, 2, 1], [2, 1, 2]]),
        ({"kind": "cycle", "values": [1], "nanStart": 1, "nanCount": 2}, "float32", [1, np.nan, np.nan, 1]),
        ({"kind": "linspace", "start": 0, "end": 1}, "float32", [0, 0.5, 1]),
        ({"kind": "linspace", "start": -3, "end": 0}, "int32", [-3, -1, 0]),
    ],
)
def test_stated_data(given, dtype, expected):
    expected = np.array(expected, dtype)
    np.testing.assert_array_equal(array({"data": given}, expected.shape, dtype), expected, strict=True)


def test_random_data_follows_its_seed_and_its_distribution():
    tensor = {"dist": "normal", "seed": 5, "scale": 2, "offset": 10}
    normal = array(tensor, 10_000, "float32")
    np.testing.assert_array_equal(normal, array(tensor, 10_000, "float32"))
    np.testing.assert_allclose([normal.mean(), normal.std()], [10, 2], atol=0.1)
    assert set(array({"dist": "uniform", "min": -128, "max": 127}, 10_000, "int8")) == set(range(-128, 128))


def test_an_outputs_tolerances_win_over_its_cases():
    cases = read({"cases/1/relTolerance": 0.1, "cases/1/outputs/y/tolerance": 0.5})
    assert [case.outputs["y"][2:] for case in cases] == [(None, None), (0.1, 0.5)]


def test_a_narrowed_port_is_written_in_its_storage_dtype():
    package = load({"outputs/y/dtype": "int64", "outputs/y/storage": "int32"})
    assert read({"cases/0/outputs/y/dtype": "int32"}, package=package)[0].outputs["y"].spec == Spec(3, "int64")


def test_a_shape_may_be_written_with_whole_floats():
    assert read({"cases/0/inputs/x/shape": [3.0]})[0].inputs["x"].spec == Spec(3, "float32")


def test_a_metric_sees_vars_as_args():
    assert read({"cases/0/vars/count": 10}, "bench.json")[0].work == {"bandwidth": 80}


X = "cases/0/inputs/x"


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"cases/0/tolerence": 1}, "test.json: cases[0]: 'tolerence' is unknown. Did you mean 'tolerance'?"),
        ({"cases/0/outputs/Y": {}}, "cases[0].outputs: unknown key 'Y'. Did you mean 'y'?"),
        ({f"{X}/data/kind": "value"}, "'value' is unknown. Did you mean 'values'?"),
        ({f"{X}/shape": [4]}, "x.data.values: float32[4] takes 4 values in one flat list, but there are 3."),
        ({f"{X}/shape": [-1]}, "x.shape: the shape must be a list of whole numbers"),
        ({f"{X}/data/values/0": "1,5"}, "'1,5' is not a value of float32."),
        ({f"{X}/data/values/0": None}, "None is not a value of float32."),
        ({f"{X}/dtype": "int32"}, "0.5 is not a value of int32."),
        ({f"{X}/dtype": "uint8", f"{X}/data/values/2": 3}, "-2 is not a value of uint8."),
        ({f"{X}/data/values": {"$ref": "#/fixtureArrays/gone"}}, "there is no #/fixtureArrays/gone."),
    ],
)
def test_a_faulty_case(changes, message):
    with pytest.raises(PackageError) as raised:
        read(changes)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    "statuses, ok",
    [("passed unchecked skipped", True), ("timed", True), ("passed failed", False), ("unchecked", False), ("", False)],
)
def test_a_report_is_ok_only_if_something_held_and_nothing_failed(statuses, ok):
    assert Report("a.B", "gpu", tuple(Result("case", status) for status in statuses.split())).ok is ok


def test_a_string_is_a_non_finite_number_unless_the_attribute_takes_strings():
    package = load({"attributes": {"max": {"default": 0}, "value": {}, "label": {"default": ""}}})
    given = {"max": "Infinity", "value": {"dtype": "float32", "values": ["-Infinity", 1]}, "label": "NaN"}
    attrs = read({"cases/0/attrs": given}, package=package)[0].attrs
    assert attrs == {"max": np.inf, "value": {"dtype": "float32", "values": [-np.inf, 1]}, "label": "NaN"}


def test_a_case_may_hold_int64_indices_in_either_32_bit_type():
    tensors = {"inputs": {"x": {"dtype": "float32", "shape": [1, 1, 2]}}}
    tensors["outputs"] = {"indices": {"dtype": "uint32", "shape": [1, 1, 1]}}
    (case,) = read_cases(Node({"cases": [{"name": "a", **tensors}]}, "test.json"), load_builtin("MaxPool"))
    assert case.outputs["indices"].spec == Spec((1, 1, 1), "int64")
