"""An operator that convolves an image with filters."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from kernels.compose import (
    Attribute,
    Check,
    Derive,
    Field,
    Form,
    Operator,
    Port,
    Scratch,
    Step,
    f32,
    forms,
    merged,
    read,
    u32,
    write,
)
from kernels.convolutions.geometry import AS_PRODUCT, FIELDS, Geometry
from kernels.convolutions.methods import direct, in_place, interleaved
from kernels.products.on_matrices import FLOAT_MATRIX, on_matrices
from kernels.products.product import TUNABLES, Product, Sums, product_basics, product_parts
from kernels.products.tiled import tiled

_FURTHER_INPUTS = {
    "x_zero_point": read("x_zero_point", element="i32"),
    "w_zero_point": read("w_zero_point", element="i32"),
    "B": read("B", "c"),
    "Z": read("Z", "z", element="$yElement"),
}
"""The templates use those that an operator has, and a call gives."""

_SUFFIXES = {"x_zero_point": "_x", "w_zero_point": "_w", "B": "_bias", "Z": "_residual"}


def convolution(
    op_id: str,
    description: str,
    *,
    since_version: int,
    inputs: Mapping[str, Port],
    types: Mapping[str, Sequence[str]],
    geometry: Geometry,
    image: str = "X",
    filters: str | Scratch = "W",
    output: str = "Y",
    sums: Sums = "f32",
    attributes: Mapping[str, Attribute] | None = None,
    derive: Derive | None = None,
    checks: Sequence[Check] = (),
    fields: Sequence[Field] = (),
    writer: str = "convolutions/write.wgsl.jinja",
    writes_quads: str | bool = "outputs % 4 == 0",
    before: Sequence[Step] = (),
    after: Callable[[Form, Product], Sequence[Step]] = lambda *_: (),
) -> Operator:
    """The output has the dtype T. Integer sums are of the operands less their zero points.

    The template `writer` defines `write`, which stores sums, four at once where `writes_quads` holds. The passes
    `before` and `after` run round those of every method.
    """
    variants = []
    for form in forms(*(name for name, port in inputs.items() if port.optional)):
        further = [binding for name, binding in _FURTHER_INPUTS.items() if name in inputs and name not in form.absent]
        product = Product(
            when=form.when,
            results=[*further, write(output, "y", element="$yElement")],
            fields=[
                *u32("aStride"),
                *f32(activationAlpha="activationParams[0] or 0", activationBeta="activationParams[1] or 0"),
                *FIELDS,
                *geometry.fields,
                *fields,
            ],
            before=before,
        )
        product = product.followed_by(after(form, product))
        suffix = "".join(_SUFFIXES[name] for name in form.present).replace("_x_w", "_xw")
        variants.append(direct(f"direct{suffix}", product, image=image, filters=filters))
        variants.append(tiled(f"blocks{suffix}", product, in_place(image=image, filters=filters)))
        if sums == "f32":
            variants.append(on_matrices(f"blocks_sgmat{suffix}", product, interleaved(image=image, filters=filters)))
    results: Derive = {
        "addsBias": "present.B",
        "activation": "attrs.activation or ''",
        "activationParams": "attrs.activation_params if has(attrs, 'activation_params') else []",
        "wideY": writes_quads,
        "yElement": "quad if wideY else dtypes.T",
    }
    matrix = FLOAT_MATRIX if sums == "f32" else {}
    operands = f"convolutions/{'' if sums == 'f32' else 'integer-'}operands.wgsl.jinja"
    return Operator(
        op_id,
        description=description,
        since_version=since_version,
        inputs=inputs,
        outputs={output: Port(shape="[images, filters] + suffix(resultSize, 3 - axes)")},
        types=types,
        attributes={**geometry.attributes, **(attributes or {})},
        tunables=TUNABLES,
        derive=merged(geometry.derive, AS_PRODUCT, product_basics(sums), results, matrix, derive or {}),
        checks=[*geometry.checks, *([_BIAS_FITS] if "B" in inputs else []), *checks],
        variants=variants,
        parts={
            **product_parts(operands=operands, finish="convolutions/finish.wgsl.jinja", sums=sums),
            "write.wgsl.jinja": writer,
        },
    )


_BIAS_FITS = Check(
    "not present.B or sameShape(shapes.B, [filters])", "`B` must be a vector of `filters` values, one for each filter"
)
