"""Runs ONNX models: each node is a call of a built-in kernel."""

from wgkernels.onnx.session import InferenceSession

__all__ = ["InferenceSession"]
