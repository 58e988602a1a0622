"""The rows of the `arrays` group."""

from dataclasses import dataclass

from ..goals import Goal


@dataclass(frozen=True)
class Row:
    name: str
    program: str
    """Its key in programs.py."""
    size: int
    small_size: int
    must: Goal
    aim: Goal | None = None
    aim_when_captured: Goal | None = None
    """With one, a second row replays a capture of many steps."""
    has_jax: bool = True


ROWS = [
    Row("Gray-Scott with roll, 128²", "gray_scott", 128, 16, Goal("numpy", 2), aim_when_captured=Goal("numpy", 20)),
    Row("Gray-Scott with roll, 2048²", "gray_scott", 2048, 32, Goal("jax", 10), aim_when_captured=Goal("copy", 0.7)),
    Row("N-body by broadcasting, 4096", "n_body", 4096, 64, Goal("jax", 10), Goal("jax", 50)),
    Row("k-means, 500,000 × 8, k of 4", "k_means", 500_000, 500, Goal("jax", 20), Goal("jax", 50)),
    Row("Logistic regression, 500,000 × 8", "logistic", 500_000, 500, Goal("jax", 20), Goal("jax", 50)),
    # jax-js cannot assign to a slice.
    Row("Heat equation by assignment, 1024²", "heat", 1024, 32, Goal("numpy", 40), Goal("numpy", 200), has_jax=False),
]
