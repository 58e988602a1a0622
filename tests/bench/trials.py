"""One way of running a case on wgkernels."""

from dataclasses import dataclass
from itertools import product

from .cases import Case

# The standard's name, and Chromium's for now. A device that is opened without either has neither.
MATRICES = "subgroup-matrix"
MATRIX_FEATURES = (MATRICES, f"chromium-experimental-{MATRICES}")


def has_matrices(adapter):
    return any(feature in adapter["features"] for feature in MATRIX_FEATURES)


@dataclass
class Trial:
    case: Case
    variant: str | None = None
    tunables: dict | None = None
    without: tuple[str, ...] = ()  # WebGPU features to take away, such as MATRICES.
    package: str | None = None  # A folder to use in place of the built-in package.

    def __post_init__(self):
        self.without = (self.without,) if isinstance(self.without, str) else tuple(self.without)


def grid(**values):
    """Every combination: grid(a=[1, 2], b=[3]) gives [{"a": 1, "b": 3}, {"a": 2, "b": 3}]."""
    return [dict(zip(values, combination, strict=True)) for combination in product(*values.values())]
