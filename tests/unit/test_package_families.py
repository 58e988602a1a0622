import pytest

from wgkernels import PackageError
from wgkernels.package.document import Node
from wgkernels.package.families import expand_families

AXES = {
    "type": [{"$key": "half", "t": "f16"}, {"$key": "full", "t": "f32"}],
    "width": [{"$key": "one", "w": 1}, {"$key": "four", "w": 4}],
}


def expand(*entries):
    return [node.value for node in expand_families(Node({"variants": list(entries)}, "manifest.json")["variants"])]


def test_a_family_expands_in_place_with_cases_outermost():
    family = {"cases": [{"n": 2}, {"n": 4}], "variants": [{"id": "a{n}"}, {"id": "b{n}"}]}
    ids = [variant["id"] for variant in expand({"id": "first"}, family, {"id": "last"})]
    assert ids == ["first", "a2", "b2", "a4", "b4", "last"]


@pytest.mark.parametrize(
    "pattern, value, expected",
    [
        ({"k": "{v}"}, 4, {"k": 4}),
        ({"k": "{v}"}, False, {"k": False}),
        ({"k": "{v}"}, [1, 2], {"k": [1, 2]}),
        ({"k": "{v}", "kept": None}, None, {"kept": None}),
        ({"k": [0, "{v}", 3]}, [1, 2], {"k": [0, 1, 2, 3]}),
        ({"k": [0, "{v}"]}, None, {"k": [0]}),
        ({"k": "x == {v}"}, True, {"k": "x == true"}),
        ({"k{v}": "{v}u"}, 4.0, {"k4": "4u"}),
        ({"k": '{"a": {v}}'}, 1, {"k": '{"a": 1}'}),
    ],
)
def test_how_a_value_is_filled_in(pattern, value, expected):
    assert expand({"cases": [{"v": value}], "variants": [pattern]}) == [expected]


def test_axes_multiply_less_exclusions_and_with_additions():
    family = {
        "axes": AXES,
        "exclude": [{"type": "half", "width": "one"}],
        "cases": [{"p": 0}, {"width": "four", "p": 9}],
        "variants": [{"id": "{t}x{w}", "priority": "{p}"}],
    }
    assert [tuple(variant.values()) for variant in expand(family)] == [("f16x4", 9), ("f32x1", 0), ("f32x4", 9)]


@pytest.mark.parametrize(
    "family, message",
    [
        ({"cases": [{"nn": 1}]}, r"variants\[0\].variants\[0\]: a case gives no value for {n}. Did you mean 'nn'"),
        ({"cases": [{"n": [1]}]}, "{n} stands inside a string, so it must be a scalar"),
        ({"cases": [{"n": "{m}"}]}, "holds {m}, which nothing fills in"),
        ({"cases": [], "exclude": []}, "'exclude' needs 'axes'"),
        ({"cases": [{"n": 1}], "variants": []}, "a family needs at least one variant"),
        ({"cases": [{"n": "a", "m": "a"}], "variants": [{"{n}": 1, "{m}": 2}]}, "two keys of one object become"),
        ({"axes": {"type": AXES["type"]}}, "expected exactly two axes, found 1"),
        ({"axes": AXES | {"type": [{"$key": "a"}] * 2}}, "two records have the same"),
        ({"axes": AXES, "exclude": [{"type": "hlaf"}]}, "Did you mean 'half'"),
        ({"cases": [{"n": n} for n in range(2049)]}, "more variants than the limit of 2048"),
        ({"cases": [{"n": "x" * 10_000}], "variants": [{"id": "{n}" * 1000}]}, "past the limit of 4 MiB"),
    ],
)
def test_a_faulty_family(family, message):
    with pytest.raises(PackageError, match=message):
        expand({"variants": [{"id": "x{n}"}]} | family)
