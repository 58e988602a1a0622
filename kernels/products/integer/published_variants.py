"""MatMulInteger's variants, under the ids of upstream's package, which name ranks and kinds of zero point."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from kernels.compose import Variant
from kernels.products.integer.methods import Case, in_plain_integers, on_copies, on_exact_matrices, thin

_KINDS_OF_ZERO_POINT = {
    "scalar_zero_points": ("scalar", "scalar"),
    "a_zero_point_only": ("scalar", "none"),
    "b_zero_point_only": ("none", "scalar"),
    "no_zero_points": ("none", "none"),
}
_RANKS = {
    "rank1_dot": (1, 1),
    "rank2": (2, 2),
    "rank2_by_rank3": (2, 3),
    "rank3_by_rank2": (3, 2),
    "rank3_by_rank3": (3, 3),
    "rank4": (4, 4),
}


def _case(ranks: str, a_kind: str, b_kind: str, *when: str) -> Case:
    a_rank, b_rank = _RANKS[ranks]
    kinds = f"aZeroKind == '{a_kind}' and bZeroKind == '{b_kind}'"
    return Case(
        when=[f"ranks.a == {a_rank} and ranks.b == {b_rank}", kinds, *when],
        zero_points="a" * (a_kind != "none") + "b" * (b_kind != "none"),
    )


def _named(ranks: str, *kinds: str) -> dict[str, Case]:
    return {f"{ranks}_{name}": _case(ranks, *_KINDS_OF_ZERO_POINT[name]) for name in kinds or _KINDS_OF_ZERO_POINT}


def _is_given(side: str, given: int) -> str:
    return f"{'' if given else 'not '}present.{side}_zero_point"


_THIN = {
    **_named("rank1_dot", "no_zero_points", "b_zero_point_only"),
    **{
        f"gemv_a{a}_b{b}": Case(when=[_is_given("a", a), _is_given("b", b)], zero_points="a" * a + "b" * b)
        for a, b in product((0, 1), repeat=2)
    },
}

_ANY_RANKS = {
    f"a{a}_b{name}": Case(
        when=[_is_given("a", a), f"bZeroKind == '{kind}'"], zero_points="a" * a + "b" * (kind != "none")
    )
    for a in (0, 1)
    for name, kind in {"none": "none", "scalar": "scalar", "column": "columns"}.items()
}

_PLAIN = {
    **_named("rank2"),
    **_named("rank2_by_rank3"),
    **_named("rank3_by_rank3"),
    **_named("rank4"),
    "rank2_b_zero_point_per_column": _case("rank2", "scalar", "columns"),
    "rank2_b_zero_point_per_column_no_azp": _case("rank2", "none", "columns"),
    "rank3_by_rank3_b_zero_point_per_column_batched": _case("rank3_by_rank3", "scalar", "columns"),
    "rank3_by_rank3_b_zero_point_per_column_batched_no_azp": _case("rank3_by_rank3", "none", "columns"),
}

_DOTS = {
    "rank2_scalar_zero_points_tail": _case("rank2", "scalar", "scalar", "gemmK % 4 != 0"),
    "rank2_no_zero_points_tail": _case("rank2", "none", "none", "gemmK % 4 != 0"),
    "rank3_by_rank2_scalar_zero_points_tail": _case("rank3_by_rank2", "scalar", "scalar", "gemmK % 4 != 0"),
    **_named("rank2"),
    "rank2_b_zero_point_per_column": _case("rank2", "none", "columns"),
    "rank2_a_zero_point_b_per_column": _case("rank2", "scalar", "columns"),
    **_named("rank3_by_rank3", "scalar_zero_points"),
    **_named("rank4", "scalar_zero_points", "no_zero_points"),
}


def published_variants() -> Iterator[Variant]:
    for id, case in _THIN.items():
        yield thin(id, case)
    for name, case in _ANY_RANKS.items():
        yield on_exact_matrices(f"sgmat_exact_{name}", case)
        yield on_copies(f"sgmat_precast_{name}", case, priority=55, matrix="bestMatrix")
        yield on_copies(f"sgmat_precast_{name}_f16", case, priority=50, matrix="exactMatrix")
        yield on_copies(f"portable_precast_{name}", case, priority=35, dots="fastDots")
        yield on_copies(f"portable_precast_{name}_f16", case, priority=30)
    for id, case in _PLAIN.items():
        yield in_plain_integers(id, case)
    for name, case in _DOTS.items():
        with_dots = replace(case, when=[*case.when, "hasDots"])
        yield on_copies(f"dp4a_{name}", with_dots, priority=40, dots=True, demote_when=["not fastDots"])
