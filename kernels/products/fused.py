"""An operator that multiplies two dense tensors of floats, and applies an epilogue to the sums."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from kernels.compose import FLOATS, Derive, Operator, Port, Variant, merged, u32
from kernels.products.dense import both, in_place, lines_of, padded
from kernels.products.epilogue import FIELDS, Epilogue
from kernels.products.layouts import Layout
from kernels.products.on_matrices import FLOAT_MATRIX, on_matrices
from kernels.products.product import TUNABLES, Product, product_basics, product_parts
from kernels.products.thin import thin
from kernels.products.tiled import tiled

MatrixMethod: TypeAlias = Callable[[str, Product], Variant]


def _on_padded_matrices(id: str, product: Product) -> Variant:
    return on_matrices(id, product, both(padded("a"), padded("b")))


def fused_product(
    op_id: str,
    description: str,
    *,
    layout: Layout,
    epilogue: Epilogue,
    since_version: int = 1,
    dtypes: Sequence[str] = FLOATS,
    named_cases: Mapping[str, Sequence[str]] | None = None,
    matrix: Derive = FLOAT_MATRIX,
    matrix_method: MatrixMethod = _on_padded_matrices,
) -> Operator:
    """Its inputs are A, B and those of the epilogue, and its output is Y.

    `named_cases` gives the variants other ids than `blocks`, each under its conditions. `matrix` derives the
    configuration of subgroup matrices that `matrix_method` uses.
    """
    operands = both(in_place("a"), in_place("b"))
    matrices_compete = "matrix is not none" if matrix_method is _on_padded_matrices else "false"
    variants = []
    for form in epilogue.forms:
        fields = [*u32("aStride", "bStride"), *FIELDS, *layout.fields]
        product = Product(when=form.when, results=epilogue.bindings(form), fields=fields)
        suffix = "_bias" if form.present else ""
        variants.append(thin(f"gemv{suffix or '_plain'}", product, operands, matrices_compete=matrices_compete))
        for name, when in (named_cases or {"blocks": []}).items():
            case = replace(product, when=[*product.when, *when])
            variants += [matrix_method(f"{name}_sgmat{suffix}", case), tiled(name + suffix, case, operands)]
    return Operator(
        op_id,
        description=description,
        since_version=since_version,
        inputs={"A": Port(), "B": Port(), **({epilogue.bias: Port(optional=True)} if epilogue.bias else {})},
        outputs={"Y": Port(shape=layout.result_shape)},
        types={"T": dtypes},
        attributes={**layout.attributes, **epilogue.attributes},
        tunables=TUNABLES,
        derive=merged(layout.derive, product_basics(), lines_of("a"), lines_of("b"), epilogue.derive, matrix),
        checks=[*layout.checks, *epilogue.checks],
        variants=variants,
        parts=product_parts(operands=layout.template, finish="products/finish.wgsl.jinja"),
    )
