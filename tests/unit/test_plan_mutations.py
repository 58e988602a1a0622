"""Whatever is changed in a valid package, the only outcomes are success and a `KernelError`."""

import copy
import json
from contextlib import suppress

import pytest

from tests.support.toys import each, f32, manifest, variant
from wgkernels import KernelError, PackageError, Spec
from wgkernels.package import read_package, verify
from wgkernels.plan import Request, explain
from wgkernels.plan.profiles import PROFILES

hypothesis = pytest.importorskip("hypothesis")
st = pytest.importorskip("hypothesis.strategies")

# It uses every part of the format, and planning it reaches them all.
RICH = manifest(
    variant("slow", priority=-1, supersededBy=["tile4"], when=["not present.bias"]),
    {
        "cases": [{"n": 4}, {"n": 8}],
        "variants": [
            variant(
                "tile{n}",
                each("", ["table"], count="width", name="fill", submitAfter=True),
                {
                    "repeat": {"count": "levels", "index": "level"},
                    "passes": [
                        each(
                            "",
                            ["source", {"scratch": "table", "buffer": "read-only-storage", "length": "$width"}, "y"],
                            fields=[{"name": "seed", "type": "i32"}, {"name": "gain", "type": "f32", "value": "gain"}],
                            derive={"gain": "attrs.alpha * repeat.level"},
                            dispatch={"x": "ceilDiv(width, tunables.TILE)", "y": 2},
                            viewAlias=[{"input": "source", "output": "y"}],
                        )
                    ],
                },
                when=["width % {n} == 0"],
                demoteWhen=["ranks.x > 2"],
                requires={"features": ["subgroups"], "subgroupMinSize": 8, "subgroupMatrixConfigs": [{"M": 16}]},
                tunables={"TILE": "{n}"},
                derive={"levels": "log2ceil(width)"},
                intermediates=[{"id": "table", "dtype": "float32", "shape": ["width"], "zeroInit": True}],
            )
        ],
    },
    inputs={
        "x": {"dtype": "T"},
        "index": {"dtype": "int64", "storage": "int32", "narrowing": "checked"},
        "bias": {"dtype": "uint8", "layout": "packed", "optional": True},
    },
    outputs={"y": {"dtype": "T", "shape": ["rows(shapes.x, -1)", "width"]}},
    typeConstraints={"T": ["float32", "float16"]},
    attributes={"alpha": {"default": 0.5}, "mode": {}},
    attributeConstraints={"mode": {"required": True, "values": ["a", "b"]}},
    args={"seed": {"kind": "i32", "oneOf": [1, 2]}},
    tunables={"TILE": {"default": 2}},
    derive={"width": "dim(shapes.x, -1)", "facts": {"big": "width > 99", "dims": ["shapes.x", 1]}},
    when=["ranks.x >= 1 and not facts.big"],
    requires={"limits": {"maxBindGroups": 1}},
    bindings={"source": {"arg": "x", "elementType": "$T"}},
)
TEMPLATE = """{{ env.wgsl.resourceDeclarations }}
{% macro term(n, scale=2) %} {{ n * scale }} u {% endmacro %} {% set total = namespace( sum = 0 ) %}
{% for n in range( width ) if n % 2 == 0 %} {% set total.sum = total.sum + loop.index %} {{ term( n ) }} {% endfor %}
{% if T == "f16" and f16Ok( T ) %} 1.0h {% elif facts.dims [ 0 ] | length > 1 %} {{ shapes.x | join( "," ) ~ body }}
{% else %} {{ raise_exception( "no" ) }} {% endif %} {% include "part" %}"""
CALL = Request({"x": f32(3, 8), "index": Spec((), "int64")}, attrs={"mode": "a"}, args={"seed": 1})


def load_and_explain(document, template):
    files = {"manifest.json": json.dumps(document), "each.wgsl.jinja": template, "part": "{{ total.sum }}"}
    package = read_package(files)
    with suppress(PackageError):  # A package from the Hub is planned without it.
        verify(package)
    return explain(package, CALL, PROFILES["nvidia"])


def places(node):
    """Each container within a JSON value, with each of its keys."""
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from places(node[key])


NAMES = sorted({key for _, key in places(RICH) if isinstance(key, str)} | {"shapes", "derive", "device", "repeat", ""})
ODD_VALUES = [None, True, -1, 0, 0.5, 2**32, 1e300, 10**400, float("nan"), [], {}, [[]], "", "$", "{n}", "\ud800"]
ODD_EXPRESSIONS = [
    "1 / 0",
    "0 / 0",
    "-1",
    "none",
    "'text'",
    "[[1]]",
    "device",
    "derive",
    "attrs.absent",
    "shapes.y",
    "(",
]
REPLACEMENTS = [*ODD_VALUES, *ODD_EXPRESSIONS, *NAMES, *(parent[key] for parent, key in places(RICH))]
WORDS = TEMPLATE.split(" ")

quick = hypothesis.settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(hypothesis.HealthCheck)
)


def test_the_package_to_be_mutated_is_valid():
    explanation = load_and_explain(RICH, TEMPLATE)
    assert (explanation.variant, len(explanation.passes)) == ("tile4", 4)


@hypothesis.settings(quick, max_examples=1500)
@hypothesis.given(st.randoms(use_true_random=True))
def test_a_mutated_manifest_plans_or_raises_a_kernel_error(random):
    document = copy.deepcopy(RICH)
    for _ in range(random.randint(1, 2)):
        parent, key = random.choice(list(places(document)))
        match random.choice(["delete", "rename", "odd", "odd", "replace"]):
            case "delete":
                del parent[key]
            case "rename" if isinstance(parent, dict):
                parent[random.choice(NAMES)] = parent.pop(key)
            case kind:
                parent[key] = copy.deepcopy(
                    random.choice(ODD_VALUES + ODD_EXPRESSIONS if kind == "odd" else REPLACEMENTS)
                )
    with suppress(KernelError):
        assert load_and_explain(document, TEMPLATE).variant is not None


@hypothesis.settings(quick, max_examples=500)
@hypothesis.given(
    st.lists(st.tuples(st.integers(0, len(WORDS) - 1), st.sampled_from(["", *WORDS, *ODD_EXPRESSIONS])), max_size=3)
)
def test_a_mutated_template_renders_or_raises_a_kernel_error(changes):
    with suppress(KernelError):
        assert len(load_and_explain(RICH, " ".join((dict(enumerate(WORDS)) | dict(changes)).values())).passes) == 4
