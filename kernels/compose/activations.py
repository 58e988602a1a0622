"""ONNX's defaults for the activations that products and recurrent layers apply too."""

LEAKY_RELU = {"alpha": 0.01}
HARD_SIGMOID = {"alpha": 0.2, "beta": 0.5}
