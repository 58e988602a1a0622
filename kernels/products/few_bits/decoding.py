"""Products that take in their neighbours in a decoder's layer. For one token, a dispatch costs more than their work.

Each row reads all the weights anew, so for many rows the plain operators are faster.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from kernels.compose import (
    FLOATS,
    Attribute,
    Check,
    Derive,
    Form,
    Operator,
    Pass,
    Port,
    Storage,
    Uniform,
    Variant,
    f32,
    forms,
    merged,
    only_if,
    read,
    real,
    text,
    threads,
    u32,
    write,
)
from kernels.products.dense import lines_of
from kernels.products.epilogue import Epilogue
from kernels.products.few_bits import weights
from kernels.products.few_bits.methods import BIASED, PARTS, in_teams, multiply_in_teams
from kernels.products.product import TUNABLES, Product, product_basics

_FEWEST_STORAGE_BUFFERS = 8

_FIELDS = [*weights.FIELDS, *u32(skipStride="aStride", norm_scaleStride="aStride"), *f32(epsilon="attrs.epsilon")]

_ADD_SKIP = Pass(
    name="add_skip",
    shader="products/few_bits/add-skip.wgsl.jinja",
    bindings=[read("A"), read("skip"), write("total"), Uniform(u32(count="gemmM * gemmK"))],
    dispatch=threads("gemmM * gemmK", 256),
)


def _variants(form: Form, epilogue: Epilogue, further: Sequence[Storage]) -> Iterator[Variant]:
    """The product stores the total itself, on a device that can bind one more buffer for it."""
    operands = in_teams(form, rows="1")
    of_norm = [read(port, element="$aElement") for port in ("skip", "norm_scale") if port not in form.absent]
    operands = replace(operands, bindings=[*operands.bindings, *further, *of_norm])
    product = Product(when=form.when, results=epilogue.bindings(form), fields=_FIELDS)
    whole = replace(product, results=[*product.results, write("total")]) if "total" in form else product
    without_columns = [only_if("gemmN == 0", _ADD_SKIP)] if "total" in form else []
    id, derive = form.variant_id("gemv"), merged(operands.derive, {"storesTotal": "total" in form})
    yield Variant(
        id, priority=1, when=form.when, derive=derive, steps=[multiply_in_teams(whole, operands), *without_columns]
    )
    if len(operands.bindings) + len(whole.results) > _FEWEST_STORAGE_BUFFERS:
        steps = [_ADD_SKIP, multiply_in_teams(product, operands)]
        yield Variant(f"{id}_apart", when=form.when, derive=operands.derive, steps=steps)


def _after_norm(
    op_id: str,
    description: str,
    *,
    inputs: Mapping[str, Port],
    epilogue: Epilogue,
    further: Sequence[Storage] = (),
    attributes: Mapping[str, Attribute] | None = None,
    derive: Derive | None = None,
    checks: Sequence[Check] = (),
) -> Operator:
    optional = [name for name, port in inputs.items() if port.optional]
    cases = [
        form
        for form in forms(*optional, "total")
        if ("skip" in form or "total" not in form) and ("skip" not in form or "norm_scale" not in form.absent)
    ]
    return Operator(
        op_id,
        description=description,
        inputs=inputs,
        outputs={"Y": weights.RESULT, "total": Port(optional=True, shape="shapes.A", description="A + skip.")},
        types={"T": FLOATS, **({"TZ": ("uint8", *FLOATS)} if "zero_points" in inputs else {})},
        attributes={**weights.ATTRIBUTES, "epsilon": real(1e-5), **(attributes or {})},
        tunables=TUNABLES,
        derive=merged(weights.SIZES, product_basics(), lines_of("a"), epilogue.derive, derive or {}),
        checks=[
            *weights.CHECKS,
            Check("not present.norm_scale or sameShape(shapes.norm_scale, [gemmK])", "`norm_scale` must have K values"),
            Check("not present.skip or sameShape(shapes.skip, shapes.A)", "`skip` must have the shape of `A`"),
            Check("not present.skip or present.norm_scale", "skip needs norm_scale"),
            Check("not present.total or present.skip", "the output total needs skip"),
            *checks,
        ],
        variants=[variant for form in cases for variant in _variants(form, epilogue, further)],
        parts=PARTS,
    )


def normalized_product() -> Operator:
    return _after_norm(
        "wgkernels.NormMatMulNBits",
        "MatMulNBits of the RMS normalization of A + skip, in one pass that suits one row.",
        inputs={
            "A": Port(),
            "skip": Port(optional=True),
            "norm_scale": Port(),
            "B": weights.WEIGHTS,
            "scales": weights.SCALES,
            "zero_points": weights.ZERO_POINTS,
            "bias": Port(optional=True),
        },
        epilogue=BIASED,
    )


def gated_product() -> Operator:
    return _after_norm(
        "wgkernels.GatedMatMulNBits",
        "gate(x B) times x up_B, by MatMulNBits, in one pass that suits one row."
        " x is A, or with norm_scale the RMS normalization of A + skip.",
        inputs={
            "A": Port(),
            "skip": Port(optional=True),
            "norm_scale": Port(optional=True),
            "B": weights.WEIGHTS,
            "scales": weights.SCALES,
            "up_B": weights.WEIGHTS,
            "up_scales": weights.SCALES,
        },
        epilogue=Epilogue(),
        further=[read("up_B", "up_b", element="$bElement"), read("up_scales")],
        attributes={"gate": text("Silu", values=["Silu", "Gelu", "FastGelu"])},
        derive={"gateFormula": "{'Silu': 'swish(x, 1)', 'Gelu': 'gelu(x)', 'FastGelu': 'fast_gelu(x)'}[attrs.gate]"},
        checks=weights.weights_fit("up_B", "up_scales"),
    )
