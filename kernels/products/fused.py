"""An operator that multiplies two dense tensors of floats, and applies an epilogue to the sums."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from kernels.compose import FLOATS, Derive, Form, Operator, Port, Variant, forms, merged, u32
from kernels.products.costs import DENSE, DENSE_ON_MATRICES
from kernels.products.dense import both, in_place, lines_of, padded
from kernels.products.epilogue import Epilogue
from kernels.products.layouts import TWO_MATRICES, Layout
from kernels.products.on_matrices import FLOAT_MATRIX, matrix_tile, on_matrices
from kernels.products.product import TUNABLES, Product, product_basics, product_parts
from kernels.products.thin import thin
from kernels.products.tiled import tiled


@dataclass(frozen=True, kw_only=True)
class MatrixMethod:
    """How an operator uses subgroup matrices."""

    derive: Derive
    """It gives `matrix`, the configuration."""
    variant: Callable[[str, Product], Variant]
    serves_few_rows: str


_THIN_PIECE = "8 if dtypes.T == 'f16' and aLength % 8 == 0 and bLength % 8 == 0 else 4"

_PADDED_OPERANDS = MatrixMethod(
    derive=FLOAT_MATRIX,
    variant=lambda id, product: on_matrices(
        id, product, both(padded("a"), padded("b")), matrix_tile(DENSE_ON_MATRICES)
    ),
    serves_few_rows="matrix is not none",
)


def fused_product(
    op_id: str,
    description: str,
    *,
    layout: Layout,
    epilogue: Epilogue,
    since_version: int = 1,
    dtypes: Sequence[str] = FLOATS,
    named_cases: Mapping[str, Sequence[str]] | None = None,
    matrices: MatrixMethod = _PADDED_OPERANDS,
) -> Operator:
    """Its inputs are A, B and the epilogue's terms, and its output is Y.

    `named_cases` gives the variants other ids than `blocks`, each under its conditions.
    """
    if layout is not TWO_MATRICES and not all(term.suits_batches for term in epilogue.terms.values()):
        raise ValueError(f"{op_id}: broadcast_to_matrix needs the layout TWO_MATRICES. Use per_column or like_result.")
    operands = both(in_place("a"), in_place("b"))
    fields = [*u32("aStride", "bStride"), *epilogue.fields, *layout.fields]
    most_rows = "16" if named_cases else "thinRows"  # A caller who names a variant may ask for more rows.
    variants = []
    for form in forms(*(name for name, port in epilogue.inputs.items() if port.optional)):
        product = Product(when=form.when, results=epilogue.bindings(form), fields=fields)
        suffix = form_suffix(form)
        gemv = f"gemv{suffix or '_plain'}"
        variants.append(
            thin(
                gemv, product, operands, piece_size=_THIN_PIECE, matrices=matrices.serves_few_rows, most_rows=most_rows
            )
        )
        for name, when in (named_cases or {"blocks": []}).items():
            case = replace(product, when=[*product.when, *when])
            variants += [matrices.variant(f"{name}_sgmat{suffix}", case), tiled(name + suffix, case, operands, DENSE)]
    return Operator(
        op_id,
        description=description,
        since_version=since_version,
        inputs={"A": Port(), "B": Port(), **epilogue.inputs},
        outputs={"Y": Port(shape=layout.result_shape)},
        types={"T": dtypes},
        attributes={**layout.attributes, **epilogue.attributes},
        tunables=TUNABLES,
        derive=merged(layout.derive, product_basics(), lines_of("a"), lines_of("b"), epilogue.derive, matrices.derive),
        checks=[*layout.checks, *epilogue.checks],
        variants=variants,
        parts=product_parts(operands="products/dense-operands.wgsl.jinja", finish="products/finish.wgsl.jinja"),
    )


def form_suffix(form: Form) -> str:
    return "".join("_bias" if port == "C" else f"_{port}" for port in form.present)
