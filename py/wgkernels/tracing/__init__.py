"""Runs ordinary code on example numbers, and keeps what it did as guards and arithmetic that serve other numbers too.

Code that is annotated with `int` may be given a `Traced` number.
"""

from wgkernels.tracing.evaluator import Packed, results_for_examples
from wgkernels.tracing.functions import bit_length, ceil_div, maximum, minimum, power_of_two, square_root, to_float32
from wgkernels.tracing.numbers import Number, Trace, Traced, example_of, is_whole, pinned, simplest
from wgkernels.tracing.specializations import Numbers, Specializations, Variation
from wgkernels.tracing.trees import abstract, examples_in, fingerprint, substitute

__all__ = [
    "Number",
    "Numbers",
    "Packed",
    "Specializations",
    "Trace",
    "Traced",
    "Variation",
    "abstract",
    "bit_length",
    "ceil_div",
    "example_of",
    "examples_in",
    "fingerprint",
    "is_whole",
    "maximum",
    "minimum",
    "pinned",
    "power_of_two",
    "results_for_examples",
    "simplest",
    "square_root",
    "substitute",
    "to_float32",
]
