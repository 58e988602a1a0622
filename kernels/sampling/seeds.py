"""What chooses the numbers. The same `seed` and `counter` give the same ones, so a caller counts its calls."""

from kernels.compose import Check, f32, u32

SAME_NUMBERS = "The same seed and counter give the same numbers."

_WORD = 2**32

SEED_FIELDS = [
    *u32(
        seedLow=f"(floor(attrs.seed) % {_WORD} + {_WORD}) % {_WORD}",
        seedHigh=f"(floor(attrs.seed / {_WORD}) % {_WORD} + {_WORD}) % {_WORD}",
        counter="attrs.counter if attrs.counter is defined else 0",
    ),
    *f32(seedFraction="attrs.seed - floor(attrs.seed)"),
]
"""What random.wgsl reads from `params`. A seed may be a float, as most of ONNX's are, or a long integer."""

SEED_CHECKS = [
    Check("(attrs.seed | abs) < 1 / 0", "seed must be finite"),
    Check(
        f"attrs.counter is not defined or (attrs.counter >= 0 and attrs.counter < {_WORD})",
        "counter must be from 0 to 2^32 - 1, but is `attrs.counter`",
    ),
]
