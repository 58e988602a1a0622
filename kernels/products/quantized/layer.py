"""An operator that multiplies the bytes A by the weights B, less their zero points."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from kernels.compose import Attribute, Check, Form, Operator, Port, Step, forms, merged, u32, write
from kernels.products.costs import DENSE
from kernels.products.dense import lines_of
from kernels.products.epilogue import Epilogue
from kernels.products.layouts import Layout
from kernels.products.product import TUNABLES, Product, Sums, product_basics, product_parts
from kernels.products.quantized.methods import ZERO_STRIDE, Left, by_dots, by_strips, less_zero_points
from kernels.products.thin import thin
from kernels.products.tiled import tiled
from kernels.products.weights import BYTES, DOT_SUPPORT, WEIGHT_FORM, with_packed_weights

_GIVEN = Left()
_INTEGER_RESULT = {"wideY": "gemmN % 4 == 0", "yElement": "'vec4i' if wideY else 'i32'"}


def one_value(port: str) -> Check:
    return Check(f"not present.{port} or numel(shapes.{port}) == 1", f"`{port}` must have one value")


def one_or_per_column(port: str) -> Check:
    return Check(
        f"not present.{port} or numel(shapes.{port}) == 1"
        f" or numel(shapes.{port}) == gemmN and shapes.{port}[-1] == gemmN",
        f"`{port}` must have one value, or one for each of the `gemmN` columns",
    )


def quantized_layer(
    op_id: str,
    description: str,
    *,
    inputs: Mapping[str, Port],
    result_dtypes: Sequence[str],
    layout: Layout,
    epilogue: Epilogue | None = None,
    left: Left = _GIVEN,
    before: Sequence[Step] = (),
    after: Callable[[Form], Sequence[Step]] = lambda _: (),
    cases: Sequence[Form] | None = None,
    attributes: Mapping[str, Attribute] | None = None,
    tunables: Mapping[str, int] | None = None,
    checks: Sequence[Check] = (),
) -> tuple[Operator, Operator]:
    """Gives the operator, and its form with packed weights. The dtypes of A, B and Y are TA, TB and T.

    With an epilogue, sums are in float32, as exact as its result. Without, Y gets the int32 sums, which the passes of
    `after` may convert in place. `cases` are the sets of optional inputs that a call may give: by default, any.
    """
    sums: Sums = "f32" if epilogue else "i32"
    variants, for_packed = [], []
    for form in cases or forms(*(name for name, port in inputs.items() if port.optional)):
        product = Product(
            when=form.when,
            results=epilogue.bindings(form) if epilogue else [write("Y", "y", element="$yElement")],
            fields=[*u32("depth"), *ZERO_STRIDE, *(epilogue.fields if epilogue else [])],
            before=before,
            after=after(form),
        )
        operands = less_zero_points(left, form)
        variants += [
            thin(form.variant_id("gemv"), product, operands),
            tiled(form.variant_id("blocks"), product, operands, DENSE),
        ]
        for_packed += [
            by_strips(form.variant_id("strips"), product, operands),
            by_dots(form.variant_id("dots"), product, left, form),
        ]
    finish = "products/finish.wgsl.jinja" if epilogue else "products/quantized/store-sums.wgsl.jinja"
    operator = Operator(
        op_id,
        description=description,
        since_version=1,
        inputs=inputs,
        outputs={"Y": Port(shape=layout.result_shape)},
        types={**({"TA": BYTES} if left is _GIVEN else {}), "TB": BYTES, "T": result_dtypes},
        attributes={**layout.attributes, **(attributes or {})},
        tunables={**TUNABLES, **(tunables or {})},
        derive=merged(
            layout.derive,
            product_basics(sums),
            lines_of("a"),
            lines_of("b"),
            WEIGHT_FORM,
            DOT_SUPPORT,
            {"depth": "gemmK", "aHasZero": "present.a_zero_point" if left is _GIVEN else True},
            epilogue.derive if epilogue else _INTEGER_RESULT,
        ),
        checks=[
            *layout.checks,
            one_value("a_zero_point"),
            one_or_per_column("b_zero_point"),
            *(epilogue.checks if epilogue else []),
            *checks,
        ],
        variants=variants,
        parts=product_parts(operands="products/quantized/operands.wgsl.jinja", finish=finish, sums=sums),
    )
    return operator, with_packed_weights(replace(operator, variants=[*variants, *for_packed]), "B")
