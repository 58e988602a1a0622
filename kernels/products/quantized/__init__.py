"""The layers of a quantized model: bytes by weights of 8 bits, with one zero point for A and one for each column."""
