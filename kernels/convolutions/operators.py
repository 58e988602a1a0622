from kernels.compose import Check, Port, reals, text
from kernels.convolutions.convolution import convolution, float_ports
from kernels.convolutions.deformable import deform_conv
from kernels.convolutions.geometry import forward
from kernels.convolutions.integers import conv_integer, qlinear_conv
from kernels.convolutions.methods import Sources
from kernels.convolutions.results import ACTIVATED
from kernels.convolutions.transpose import conv_transpose
from kernels.products.epilogue import ACTIVATIONS
from kernels.products.weights import with_packed_weights

_FILTERS = "(filters, channels / group)"
_PARAMS_NEEDED = "({'LeakyRelu': 1, 'HardSigmoid': 2, 'Clip': 2}[givenActivation] or 0)"
_OF_INTEGERS = [conv_integer(), qlinear_conv()]

OPERATORS = [
    convolution(
        "ai.onnx.Conv",
        "Convolution in one to three dimensions, with sums in float32.",
        since_version=22,
        ports=float_ports(_FILTERS),
        geometry=forward("X", "W"),
        sources=Sources(),
        results=ACTIVATED,
    ),
    convolution(
        "com.microsoft.FusedConv",
        "Y = activation(Conv(X, W, B) + Z)."
        " activation_params are LeakyRelu's alpha, HardSigmoid's alpha and beta, or Clip's bounds.",
        since_version=1,
        ports=float_ports(_FILTERS, Z=Port(optional=True, description="Shaped as Y.")),
        geometry=forward("X", "W"),
        sources=Sources(),
        results=ACTIVATED,
        attributes={"activation": text(values=[*ACTIVATIONS, "Clip"]), "activation_params": reals()},
        checks=[
            Check("not present.Z or sameShape(shapes.Z, shapes.Y)", "`Z` must have the shape of `Y`"),
            Check(
                f"givenParams | length >= {_PARAMS_NEEDED}",
                f"activation_params must have `{_PARAMS_NEEDED}` values for `givenActivation`, but is `givenParams`",
            ),
        ],
    ),
    conv_transpose(),
    deform_conv(),
    *_OF_INTEGERS,
    *(with_packed_weights(operator, "w") for operator in _OF_INTEGERS),
]
