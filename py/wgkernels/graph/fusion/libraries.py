"""Finds the WGSL functions that the elementwise operators share."""

from __future__ import annotations

from functools import cache

from wgkernels.graph.fusion.elements import value_type
from wgkernels.package.builtin import BuiltinFiles, load_builtin


@cache
def library_for(dtype: str, op_id: str = "ai.onnx.Add") -> tuple[str, ...]:
    """The texts of the files that a formula may call on, where its `Value` has this dtype."""
    files = BuiltinFiles(op_id)
    return tuple(files[path] for path in load_builtin(op_id).onnx["elementwise"]["libraries"][value_type(dtype)])
