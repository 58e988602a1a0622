"""Expressions: their names, their results, and what they say when they are false."""

import math
import os
import subprocess
import sys

import numpy as np
import pytest

from wgkernels.jinja import UNDEFINED, Expression, JinjaError, describe, normalize

SCOPE = {
    "k": 3,
    "ok": False,
    "shapes": {"A": [4, 3]},
    "device": {"features": frozenset(["subgroups"]), "limits": {"maxBufferSize": 256}},
}


@pytest.mark.parametrize(
    "text, want",
    [
        ("k", 3),
        ("007", 7),
        (" k\n", 3),
        ("none", None),
        ('"f32"', "f32"),
        ("8 / 2", 4),
        ('(8 / 2, {"half": [k / 2, 4 / 2]})', [4, {"half": [1.5, 2]}]),
        ("5 // 0", math.inf),
        ("shapes.B", UNDEFINED),
        ("missing is defined or missing is not undefined", False),
    ],
)
def test_result_is_normalized(text, want):
    assert repr(Expression(text).evaluate(SCOPE)) == repr(want)


@pytest.mark.parametrize("text", ["missing", "1 if true else missing", "missing.x is defined", "ok and missing(1)"])
def test_unknown_name_is_an_error_even_where_it_is_not_reached(text):
    with pytest.raises(JinjaError, match="unknown name missing"):
        Expression(text).evaluate(SCOPE)


@pytest.mark.parametrize("text", ["", "not", "1 +", "k k", "k }}", "(k", "k)", "'k", "k; 1", "range(2)", "min", "é"])
def test_fault_is_raised_on_use_not_on_construction(text):
    expression = Expression(text)
    with pytest.raises(JinjaError):
        expression.evaluate(SCOPE)


@pytest.mark.parametrize("owner", ["k", '""', "shapes", "shapes.A", "min", '"".upper', "device.features", "none"])
@pytest.mark.parametrize("member", ["__class__", "call", "real", "format", "copy", "append"])
def test_python_attributes_are_out_of_reach(owner, member):
    assert Expression(f'[{owner}.{member}, {owner}["{member}"]]').evaluate(SCOPE) == [UNDEFINED, UNDEFINED]


@pytest.mark.parametrize(
    "text, names",
    [
        ("k", {"k"}),
        ("12", set()),
        ("true", set()),
        ("min(a.b, c[d])|default(e) if f is defined else none", {"a", "c", "d", "e", "f"}),
        ("f16Ok(t)", {"t", "device"}),
    ],
)
def test_names(text, names):
    assert Expression(text).names == names


@pytest.mark.parametrize(
    "text, reason",
    [
        ("ok", "ok"),
        ("k > 1 and ok and k > 9", "ok"),
        ("k and (k < 9 and dim(shapes.A, 0) == k) and ok", "dim(shapes.A, 0) == k"),
        ("k and (ok or k == 1)", "(ok or k == 1)"),
        ("k and not k", "not k"),
        ("k and shapes.B > 1 and ok", "shapes.B > 1"),
        ("k and ok or k < 0", "k and ok or k < 0"),
    ],
)
def test_why_false(text, reason):
    assert Expression(text).why_false(SCOPE) == reason


def test_references_come_in_order_of_appearance():
    text = 'dim(shapes.A, k) if device.features.has("x") else device.limits.maxBufferSize + k + shapes.B[0]'
    assert list(Expression(text).references(SCOPE).items()) == [
        ("shapes.A", [4, 3]),
        ("k", 3),
        ("device.features", {"subgroups"}),
        ("device.limits.maxBufferSize", 256),
        ("shapes.B", UNDEFINED),
    ]


def test_normalize():
    given = {"a": (1.0, 1.5, True, np.int32(2), np.float32(3)), "b": [2**53 + 1, -(10**400)]}
    assert repr(normalize(given)) == repr({"a": [1, 1.5, True, 2, 3], "b": [2**53, -math.inf]})
    with pytest.raises(JinjaError, match="is not data"):
        normalize([object()])


def test_describe_is_short():
    assert describe({"a": [True, None, UNDEFINED, 1.5, "x"]}) == '{"a": [true, null, undefined, 1.5, "x"]}'
    cycle = []
    cycle.append(cycle)
    assert describe(cycle) == "[" * 77 + "..."


def test_jinja2_is_not_imported_until_something_is_parsed():
    script = """if True:
        import sys
        from wgkernels.jinja import Expression, Template
        assert Template("a", {"a": "{{ 1 }}"}).files and Expression("k").evaluate({"k": 1}) and Expression("k + 1")
        assert "jinja2" not in sys.modules
        assert Expression("k + 1").evaluate({"k": 1}) == 2
        assert "jinja2" in sys.modules"""
    subprocess.run(
        [sys.executable, "-c", script], check=True, env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    )
