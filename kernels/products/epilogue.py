"""What becomes of a product's sums."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kernels.compose import Attribute, Check, Derive, Form, Storage, f32, forms, read, write

FIELDS = f32(
    alpha="attrs.alpha | default(1)",
    beta="attrs.beta | default(1)",
    activationAlpha="attrs.activation_alpha | default(0.2 if activation == 'HardSigmoid' else 0.01)",
    activationBeta="attrs.activation_beta | default(0.5)",
)


@dataclass(frozen=True, kw_only=True)
class Epilogue:
    attributes: Mapping[str, Attribute] = field(default_factory=dict)
    bias: str | None = None
    adds_bias: str = "false"
    bias_shape: str = "[1, 1]"
    activation: str = "attrs.activation or ''"
    checks: Sequence[Check] = ()

    @property
    def forms(self) -> list[Form]:
        return forms(self.bias) if self.bias else forms()

    @property
    def derive(self) -> Derive:
        return {
            "addsBias": self.adds_bias,
            "biasShape": self.bias_shape,
            "biasByRow": "biasShape[0] > 1",
            "biasByColumn": "biasShape[1] > 1",
            "activation": self.activation,
            "wideY": "gemmN % 4 == 0",
            "wideBias": "wideY and biasByColumn",
            "yElement": "quad if wideY else dtypes.T",
            "biasElement": "quad if wideBias else dtypes.T",
        }

    def bindings(self, form: Form) -> list[Storage]:
        bias = [read(self.bias, "c", element="$biasElement")] if self.bias and self.bias in form else []
        return [*bias, write("Y", "y", element="$yElement")]
