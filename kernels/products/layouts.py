"""How the tensors A and B of a call make a batch of products."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kernels.compose import Attribute, Check, Derive, Field, flag, merged, u32


@dataclass(frozen=True, kw_only=True)
class Layout:
    attributes: Mapping[str, Attribute]
    derive: Derive
    """The three sizes and `products`; for each side, how many matrices it has, and whether it runs along K."""
    checks: Sequence[Check]
    result_shape: str
    fields: Sequence[Field] = field(default_factory=list)


def same_depth(a: str, b: str) -> Check:
    return Check(
        "gemmK == depthOfB",
        f"`{a}` and `{b}` cannot be multiplied: a row of the first has `gemmK` values, and a column of the second"
        " `depthOfB`",
    )


def stacks_fit(a: str, b: str) -> list[Check]:
    """NumPy's rules for matmul. `batchShape` is left undefined where the shapes do not broadcast."""
    return [
        *(Check(f"ranks.{port} >= 1", f"`{port}` must have at least one axis") for port in (a, b)),
        same_depth(a, b),
        Check("batchShape is defined", f"the axes of `{a}` and `{b}` before their last two must broadcast"),
    ]


TWO_MATRICES = Layout(
    attributes={"transA": flag(), "transB": flag()},
    derive={
        "transA": "attrs.transA != 0",
        "transB": "attrs.transB != 0",
        "gemmM": "dim(shapes.A, 1 if transA else 0)",
        "gemmK": "dim(shapes.A, 0 if transA else 1)",
        "depthOfB": "dim(shapes.B, 1 if transB else 0)",
        "gemmN": "dim(shapes.B, 0 if transB else 1)",
        "products": 1,
        "matricesA": 1,
        "matricesB": 1,
        "aAlongK": "not transA or gemmM == 1",
        "bAlongK": "transB or gemmN == 1",
    },
    checks=[*(Check(f"ranks.{port} == 2", f"`{port}` must be a matrix") for port in "AB"), same_depth("A", "B")],
    result_shape="[gemmM, gemmN]",
)


def stacked_matrices(*, transposes: bool = False, batch_transposes: bool = False) -> Layout:
    """As in numpy.matmul. With `transposes`, attributes may swap an operand's last two axes, and with
    `batch_transposes` they may first move its first axis to the last but one.

    Where B is one matrix, those of A are one tall one. An interleaved operand has its batch axes between its lines and
    their elements.
    """
    attributes: dict[str, Attribute] = {}
    derive: dict[str, str | bool] = {}
    for port in "AB":
        shape = f"shapes.{port}"
        derive[f"interleaved{port}"] = batch_transposes and f"attrs.transBatch{port} != 0 and ranks.{port} > 2"
        derive[f"trans{port}"] = transposes and f"attrs.trans{port} != 0 and ranks.{port} > 1"
        if batch_transposes:
            attributes[f"transBatch{port}"] = flag()
            shape = f"(moveAxis({shape}, 0, -2) if interleaved{port} else {shape})"
        if transposes:
            attributes[f"trans{port}"] = flag()
            shape = f"moveAxis({shape}, -1, -2) if trans{port} else {shape}"
        derive[f"shape{port}"] = shape
    return Layout(
        attributes=dict(sorted(attributes.items(), key=lambda item: len(item[0]))),
        derive=merged(derive, _STACKS),
        checks=stacks_fit("A", "B"),
        result_shape="matmulShape(shapeA, shapeB)",
        fields=u32("matricesA", "matricesB") if batch_transposes else [],
    )


def _stretch(port: str) -> str:
    """For a partly broadcast operand. The first axis is usually the batch, so its size is left out."""
    own = f"suffix(fill(1, batchShape | length) + batch{port}, batch{port} | length)"
    stretch = f"{{'hasFirst': {own}[0] > 1, 'own': {own}[1:], 'all': batchShape[1:]}}"
    return f"none if repeated{port} or matrices{port} == products else {stretch}"


_STACKS: Derive = {
    "batchA": "prefix(shapeA, ranks.A - 2)",
    "batchB": "prefix(shapeB, ranks.B - 2)",
    "batchShape": "broadcastShape(batchA, batchB)",
    "oneTallProduct": "numel(batchB) == 1 and not transA and not interleavedA",
    "gemmM": "numel(prefix(shapeA, ranks.A - 1)) if oneTallProduct or ranks.A < 2 else shapeA[-2]",
    "gemmK": "dim(shapeA, -1)",
    "depthOfB": "dim(shapeB, -2)",
    "gemmN": "shapeB[-1] if ranks.B > 1 else 1",
    "products": "1 if oneTallProduct else numel(batchShape)",
    "matricesA": "1 if oneTallProduct else numel(batchA)",
    "matricesB": "numel(batchB)",
    "repeatedA": "matricesA == 1",
    "repeatedB": "matricesB == 1",
    "stretchA": _stretch("A"),
    "stretchB": _stretch("B"),
    "aAlongK": "not transA or (gemmM == 1 and not interleavedA)",
    "bAlongK": "transB or (gemmN == 1 and not interleavedB)",
}
