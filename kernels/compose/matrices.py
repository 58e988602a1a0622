"""Chooses among the subgroup matrices that an adapter offers.

    derive=merged(MATRIX_SUPPORT, {"matrix": best_matrix(("f16", "f32"))})
    Variant("sgmat", requires=Requires(features=MATRIX_FEATURES), when=matrices_work("matrix"), ...)

A configuration has `componentType`, `resultComponentType`, `M`, `N` and `K`. A shader that uses one starts by including
`gemm-matrix-enables.wgsl.jinja`, and runs its subgroups at `subgroupSize`.
"""

from __future__ import annotations

from kernels.compose.expressions import Derive

MATRIX_FEATURES = ("subgroups",)

MATRIX_SUPPORT: Derive = {
    "hasMatrices": "device.features.has('chromium-experimental-subgroup-matrix')"
    " or device.features.has('subgroup-matrix')",
    "fixedSubgroups": "device.features.has('subgroup-size-control')"
    " or device.adapterInfo.subgroupMinSize == device.adapterInfo.subgroupMaxSize",
    "subgroupSize": "device.adapterInfo.matrixSubgroupSize"
    " or min(max(32, device.adapterInfo.subgroupMinSize or 0), device.adapterInfo.subgroupMaxSize or 0)",
    "matrixConfigs": "(device.adapterInfo.subgroupMatrixConfigs or []) | sort(attribute='N') | sort(attribute='K')",
}


def best_matrix(*kinds: tuple[str, str]) -> str:
    """The deepest and then widest configuration, of the first kind that the adapter has. With no such kind, none.

    A kind is the WGSL type of the operands and that of the sums. `$name` stands for the value of an expression.
    """
    offered = " or ".join(
        f"matrixConfigs | selectattr('componentType', 'eq', {_type(operands)})"
        f" | selectattr('resultComponentType', 'eq', {_type(sums)})"
        for operands, sums in kinds
    )
    return f"({offered} or [none]) | last"


def _type(name: str) -> str:
    return name[1:] if name.startswith("$") else f"'{name}'"


def matrices_work(matrix: str) -> list[str]:
    """The conditions of a variant that uses the configuration in this derive."""
    return ["hasMatrices", f"{matrix} is not none", "fixedSubgroups"]
