"""What becomes of a product's sums: a formula, applied to each as it is stored. See finish.wgsl.jinja."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

from kernels.compose import (
    Attribute,
    Check,
    Derive,
    Field,
    Form,
    Port,
    Scratch,
    Storage,
    f32,
    quoted,
    read,
    real,
    text,
    write,
)
from kernels.compose.activations import HARD_SIGMOID, LEAKY_RELU

ACTIVATIONS = ("Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSigmoid")
"""Those that onnxruntime fuses into a product."""

ALL_ACTIVATIONS = (*ACTIVATIONS, "Gelu", "FastGelu")


@dataclass(frozen=True, kw_only=True)
class Term:
    """A further input of the formula. Made by the functions below."""

    source: str | Scratch
    """A port, or what an earlier pass has written."""
    optional: bool = False
    fits: Check | None = None
    by_row: str | bool
    by_column: str | bool
    is_read: str = "true"
    suits_batches: bool = True


def per_column(port: str, *, optional: bool = False) -> Term:
    """It has a value for each column of Y, or one for all."""
    fits = Check(
        f"not present.{port} or broadcastable(shapes.{port}, fill(1, ranks.Y - 1) + [gemmN])",
        f"`{port}` must have one value, or one for each of the `gemmN` columns",
    )
    by_column = f"present.{port} and numel(shapes.{port}) > 1"
    return Term(source=port, optional=optional, fits=fits, by_row=False, by_column=by_column, is_read=f"present.{port}")


def like_result(port: str, *, optional: bool = False) -> Term:
    """It has the shape of Y."""
    fits = Check(f"not present.{port} or sameShape(shapes.{port}, shapes.Y)", f"`{port}` must have the shape of `Y`")
    return Term(source=port, optional=optional, fits=fits, by_row=True, by_column=True, is_read=f"present.{port}")


def broadcast_to_matrix(port: str, *, is_read: str = "true") -> Term:
    """It is optional, and is stretched as in NumPy to a Y of two axes. Unless `is_read` holds, it counts as absent."""
    return Term(
        source=port,
        optional=True,
        fits=Check(f"not present.{port} or broadcastable(shapes.{port}, shapes.Y)", f"`{port}` must broadcast to `Y`"),
        by_row=f"present.{port} and ranks.{port} == 2 and shapes.{port}[0] > 1",
        by_column=f"present.{port} and ranks.{port} > 0 and shapes.{port}[-1] > 1",
        is_read=f"present.{port} and ({is_read})",
        suits_batches=False,
    )


@dataclass(frozen=True)
class Epilogue:
    formula: str = "sum"
    """WGSL in f32. It sees `sum`, the terms, `params`, and the functions of activations.wgsl."""
    _: KW_ONLY
    terms: Mapping[str, Term] = field(default_factory=dict)
    """By the names that the formula uses. One that is absent is 0."""
    parameters: Mapping[str, float] = field(default_factory=dict)
    """Float attributes, with their defaults. The formula reads them as `params.<name>`."""
    activations: Sequence[str] = ()
    """The choices of an attribute `activation`, which follows the formula."""

    def __post_init__(self) -> None:
        if unknown := [name for name in self.activations if name not in ALL_ACTIVATIONS]:
            raise ValueError(f"{unknown[0]} is none of {', '.join(ALL_ACTIVATIONS)}. Write it in the formula.")

    @property
    def inputs(self) -> dict[str, Port]:
        return {
            term.source: Port(optional=term.optional) for term in self.terms.values() if isinstance(term.source, str)
        }

    @property
    def attributes(self) -> dict[str, Attribute]:
        attributes = {name: real(default) for name, default in self.parameters.items()}
        if self.activations:
            attributes["activation"] = text(values=self.activations)
            attributes |= {"activation_alpha": real(), "activation_beta": real()}
        return attributes

    @property
    def checks(self) -> list[Check]:
        return [term.fits for term in self.terms.values() if term.fits]

    @property
    def derive(self) -> Derive:
        terms = [
            {
                "name": quoted(name),
                "isRead": term.is_read,
                "byRow": term.by_row,
                "byColumn": term.by_column,
            }
            for name, term in self.terms.items()
        ]
        return {
            "formula": quoted(self.formula),
            "activation": "attrs.activation or ''",
            "terms": terms,
            "wideY": "gemmN % 4 == 0",
            "yElement": "quad if wideY else dtypes.T",
            **{f"{name}Term": f"yElement if terms[{at}].byColumn else dtypes.T" for at, name in enumerate(self.terms)},
        }

    @property
    def fields(self) -> list[Field]:
        usual_alpha = f"{HARD_SIGMOID['alpha']} if activation == 'HardSigmoid' else {LEAKY_RELU['alpha']}"
        of_activation = f32(
            activationAlpha=f"attrs.activation_alpha | default({usual_alpha})",
            activationBeta=f"attrs.activation_beta | default({HARD_SIGMOID['beta']})",
        )
        return [*f32(**{name: f"attrs.{name}" for name in self.parameters}), *(of_activation * bool(self.activations))]

    def bindings(self, form: Form) -> list[Storage]:
        given = {name: term for name, term in self.terms.items() if term.source not in form.absent}
        terms = [read(term.source, f"term_{name}", element=f"${name}Term") for name, term in given.items()]
        return [*terms, write("Y", "y", element="$yElement")]
