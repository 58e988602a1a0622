"""Which variant a call runs, and what is said of the others."""

from dataclasses import replace

import pytest

from tests.support.toys import PLAIN_DEVICE, each, f32, manifest, package, plan, variant
from wgkernels import CallError
from wgkernels.plan import Request, explain
from wgkernels.plan.profiles import PROFILES

NVIDIA = PROFILES["nvidia"]


def explained(document, info=PLAIN_DEVICE, broken=None):
    return explain(package(document), Request({"x": f32(2, 3)}), info, broken)


def ranked(a, b=None, c=None):
    return manifest(variant("a", **a), variant("b", **b or {}), variant("c", **c or {}))


NEVER, DEMOTED, AFTER_A = {"when": ["false"]}, {"demoteWhen": ["false", "true"]}, {"supersededBy": ["a"]}


@pytest.mark.parametrize(
    "document, eligible",
    [
        (ranked({}), "abc"),
        (ranked({"priority": -1}, {}, {"priority": 0.5}), "cba"),
        (ranked(NEVER), "bc"),
        (ranked({"when": ["1"]}), "bc"),
        (ranked({"when": ["shapes.absent[0] > 1"]}), "bc"),
        (ranked(DEMOTED), "bca"),
        (ranked(DEMOTED, DEMOTED, NEVER), "ab"),
        (ranked({"demoteWhen": ["1"]}), "abc"),
        (ranked({"demoteWhen": ["true", "shapes.absent[0] > 1"]}), "bc"),
        (ranked({}, AFTER_A), "ac"),
        (ranked(NEVER, AFTER_A), "bc"),
        (ranked(DEMOTED, AFTER_A), "bca"),
        (ranked({}, AFTER_A, {"supersededBy": ["b"]}), "ac"),
        (ranked({"derive": {"own": True}, "when": ["own"]}), "bc"),
        (ranked({"tunables": {"own": True}, "when": ["tunables.own"]}), "bc"),
    ],
)
def test_variants_are_preferred_in_order(document, eligible):
    assert "".join(explained(document).eligible) == eligible
    assert plan(document).variant == eligible[0]


@pytest.mark.parametrize(
    "requires, reason",
    [
        ({"features": ["subgroups"]}, "the feature subgroups, which this device lacks"),
        (
            {"limits": {"maxComputeWorkgroupStorageSize": 49152}},
            "maxComputeWorkgroupStorageSize >= 49152, but it is 16384",
        ),
        ({"subgroupMinSize": 32}, "subgroups of at least 32"),
    ],
)
def test_a_requirement_is_met_by_one_device_and_not_by_another(requires, reason):
    document = ranked({"requires": requires})
    assert explained(document, NVIDIA).variant == "a"
    assert explained(document).rejected["a"].startswith(f"needs {reason}")


@pytest.mark.parametrize(
    "info, chosen",
    [(PROFILES["apple"], "a"), (PROFILES["intel"], "a"), (NVIDIA, "b"), (replace(NVIDIA, subgroup_matrices=None), "a")],
)
def test_some_matrix_pattern_must_match_if_the_adapter_lists_any(info, chosen):
    patterns = [{"componentType": "f32"}, {"M": 8, "N": 16}]
    assert plan(ranked({"requires": {"subgroupMatrixConfigs": patterns}}), info=info).variant == chosen


def test_the_manifests_requirements_bind_every_variant():
    with pytest.raises(CallError, match="All need the feature subgroups, which this device lacks"):
        plan(ranked({}) | {"requires": {"features": ["subgroups"]}})


@pytest.mark.parametrize("reads, chosen", [(7, "wide"), (8, "narrow")])
def test_a_variant_with_too_many_bindings_is_passed_over(reads, chosen):
    bindings = ["y", *({"name": f"x{index}", "arg": "x"} for index in range(reads))]
    assert plan(manifest(variant("wide", each("", bindings)), variant("narrow"))).variant == chosen


@pytest.mark.parametrize(
    "clause, reason",
    [
        ("ranks.x == 2 and width > 4", "needs width > 4, but width is 3"),
        ("fits", "needs width % 4 == 0, but width is 3"),
        ("width", "needs width to be true, but it is 3"),
        ("shapes.absent[0] > 1", "needs shapes.absent[0] > 1, which fails: "),
    ],
)
def test_a_rejection_gives_the_innermost_condition_with_its_values(clause, reason):
    derive = {"width": "shapes.x[1]", "fits": "width > 0 and width % 4 == 0"}
    assert explained(ranked({"when": [clause]}) | {"derive": derive}).rejected["a"].startswith(reason)


@pytest.mark.parametrize(
    "document, lines",
    [
        (ranked({}) | {"when": ["ranks.x == 1"]}, ["All need ranks.x == 1, but ranks.x is 2."]),
        (
            ranked({"when": ["ranks.x > 2"]}, {"when": ["ranks.x < 2"]}, {"when": ["ranks.x < 2"]}),
            ["c and b need ranks.x < 2, but ranks.x is 2.", "a needs ranks.x > 2, but ranks.x is 2."],
        ),
    ],
)
def test_a_call_that_no_variant_serves_says_why(document, lines):
    with pytest.raises(CallError) as caught:
        plan(document)
    assert str(caught.value).split("\n  ") == ["test.Toy has no variant for x float32[2, 3].", *lines]


def test_a_forced_variant_is_still_checked():
    document = ranked({}, DEMOTED, {"when": ["ranks.x == 1"]})
    assert plan(document, variant="b").variant == "b"
    with pytest.raises(CallError, match=r"the variant c needs ranks\.x == 1, but ranks\.x is 2"):
        plan(document, variant="c")
    with pytest.raises(CallError, match="has no variant 'd'"):
        plan(document, variant="d")


def test_a_variant_that_failed_to_compile_runs_only_if_forced_or_alone():
    broken = {"a": "it has a typo"}
    planned = plan(ranked({}, AFTER_A), broken=broken)
    assert (planned.variant, planned.skipped) == ("b", ("a",))
    assert explained(ranked({}), broken=broken).rejected == {"a": "needs to compile, but it has a typo"}
    assert plan(ranked({}), broken=broken, variant="a").variant == "a"
    assert plan(ranked({}, NEVER, NEVER), broken=broken).variant == "a"


def test_a_long_chain_of_superseded_variants_does_not_recurse():
    variants = [variant(f"v{index}", supersededBy=[f"v{index - 1}"] if index else []) for index in range(2001)]
    assert plan(manifest(*variants), variant="v2000").variant == "v2000"


def test_an_explanation_reads_well():
    assert repr(explained(ranked({"when": ["ranks.x == 1"]}))).splitlines() == [
        "variant b",
        "  output y: float32[2, 3]",
        "  pass main: 1 x 1 x 1 workgroups",
        "also eligible: c",
        "a needs ranks.x == 1, but ranks.x is 2",
    ]
