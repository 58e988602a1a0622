"""Turns each chain of elementwise calls and views into one call, whose shader is generated."""

from wgkernels.graph.fusion.grouping import fuse

__all__ = ["fuse"]
