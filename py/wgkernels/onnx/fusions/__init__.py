"""Replaces groups of nodes with one kernel call."""

from wgkernels.onnx.graph import Graph


def fuse(graph: Graph) -> None:
    pass
