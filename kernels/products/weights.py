"""Weights of 8 bits. A tensor of bytes takes a word for each on the GPU, unless a port has it packed."""

from __future__ import annotations

from dataclasses import replace

from kernels.compose import Derive, Operator, Port, flag

BYTES = ("uint8", "int8")

DOT_SUPPORT: Derive = {
    "hasDots": "device.wgslLanguageFeatures.has('packed_4x8_integer_dot_product')",
    "fastDots": "hasDots and device.adapterInfo.vendor != 'apple'",
}

WEIGHT_FORM: Derive = {"packedWeights": "has(attrs, 'signed_weights')", "signedWeights": "attrs.signed_weights == 1"}
"""For the derives of an operator that `with_packed_weights` can take. See weights.wgsl.jinja."""


def with_packed_weights(operator: Operator, port: str) -> Operator:
    """The same operator as `wgkernels.Packed<name>`, for weights that are to take their own size.

    Only a uint8 port can be packed, so int8 weights come as their bytes, with the attribute `signed_weights`.
    """
    name = operator.op_id.rpartition(".")[2]
    return replace(
        operator,
        op_id=f"wgkernels.Packed{name}",
        description=f"{name}, with {port} held at four bytes a word. With signed_weights, they are read as int8.",
        since_version=1,
        inputs={**operator.inputs, port: Port("uint8", layout="packed")},
        attributes={**operator.attributes, "signed_weights": flag()},
    )
