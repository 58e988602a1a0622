"""An operator that convolves an image with filters."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from kernels.compose import FLOATS, Attribute, Check, Form, Operator, Port, Step, forms, merged, u32, write
from kernels.convolutions.geometry import AS_PRODUCT, FIELDS, PLANNING, Geometry
from kernels.convolutions.methods import Sources, direct, in_place, interleaved
from kernels.convolutions.results import Results
from kernels.convolutions.winograd import winograd
from kernels.products.costs import WINDOWS, WINDOWS_ON_MATRICES
from kernels.products.on_matrices import FLOAT_MATRIX, matrix_tile, on_matrices
from kernels.products.product import TUNABLES, Product, product_basics, product_parts
from kernels.products.tiled import tiled
from kernels.products.weights import WEIGHT_FORM

_SUFFIXES = {"x_zero_point": "_x", "w_zero_point": "_w", "B": "_bias", "Z": "_residual", "mask": "_mask"}

BIAS_FITS = Check(
    "not present.B or sameShape(shapes.B, [filters])", "`B` must be a vector of `filters` values, one for each filter"
)


@dataclass(frozen=True, kw_only=True)
class Ports:
    """The output has the dtype T."""

    inputs: Mapping[str, Port]
    output: str
    types: Mapping[str, Sequence[str]]


def float_ports(filters: str, **further: Port) -> Ports:
    inputs = {
        "X": Port(description="(batch, channels), then one to three axes."),
        "W": Port(description=f"{filters}, then the window."),
        "B": Port(optional=True, description="A bias for each filter."),
    }
    return Ports(inputs=inputs | further, output="Y", types={"T": FLOATS})


def convolution(
    op_id: str,
    description: str,
    *,
    since_version: int,
    ports: Ports,
    geometry: Geometry,
    sources: Sources,
    results: Results,
    attributes: Mapping[str, Attribute] | None = None,
    checks: Sequence[Check] = (),
    after: Callable[[Form, Product], Sequence[Step]] = lambda *_: (),
) -> Operator:
    """The passes of `after` follow those of every method."""
    uses_matrices = sources.is_regular and sources.sums == "f32"
    variants = []
    for form in forms(*(name for name, port in ports.inputs.items() if port.optional)):
        product = Product(
            when=form.when,
            results=[*results.inputs(form), write(ports.output, "y", element="$yElement")],
            fields=[*u32("aStride"), *FIELDS, *geometry.fields, *sources.fields, *results.fields],
            after_slices={"wideY": False, "yElement": "dtypes.T"},  # It has little to write, so one shader will do.
            before=sources.before,
        )
        product = product.followed_by(after(form, product))
        suffix = "".join(_SUFFIXES[name] for name in form.present).replace("_x_w", "_xw")
        operands = in_place(sources, form)
        variants.append(tiled(f"blocks{suffix}", product, operands, WINDOWS))
        if sources.is_regular:
            variants.append(direct(f"direct{suffix}", product, operands))
        if sources == Sources():
            variants.append(winograd(f"winograd{suffix}", product))
        if uses_matrices:
            tile = matrix_tile(WINDOWS_ON_MATRICES)
            variants.append(on_matrices(f"blocks_sgmat{suffix}", product, interleaved(sources), tile))
    return Operator(
        op_id,
        description=description,
        since_version=since_version,
        inputs=ports.inputs,
        outputs={ports.output: Port(shape="[images, filters] + suffix(resultSize, 3 - axes)")},
        types=ports.types,
        attributes={**geometry.attributes, **(attributes or {})},
        tunables=TUNABLES,
        derive=merged(
            geometry.derive,
            AS_PRODUCT,
            product_basics(sources.sums, planning=PLANNING),
            WEIGHT_FORM,
            sources.derive,
            results.derive,
            {"addsBias": "present.B", "yElement": "quad if wideY else dtypes.T"},
            FLOAT_MATRIX if uses_matrices else {},
        ),
        checks=[*geometry.checks, *([BIAS_FITS] if "B" in ports.inputs else []), *checks],
        variants=variants,
        parts={
            **product_parts(operands=sources.template, finish="convolutions/finish.wgsl.jinja", sums=sources.sums),
            "write.wgsl.jinja": results.template,
        },
    )
