"""Describes an activation node as the fused kernels take it."""

from __future__ import annotations

from typing import Any

import numpy as np

from wgkernels.onnx.model.graph import Graph, Node
from wgkernels.package import load_builtin

_PARAMETERS = {"LeakyRelu": ("alpha",), "HardSigmoid": ("alpha", "beta")}


def activation_of(node: Node, graph: Graph) -> tuple[str, list[float]] | None:
    """Its name and parameters, or None if they are not known before the model runs."""
    name = node.op_id.removeprefix("ai.onnx.")
    if name == "Gelu" and node.attrs.get("approximate") == "tanh":
        return "FastGelu", []
    if name == "Clip":
        bounds = [bound for bound in map(graph.known, node.inputs[1:]) if bound is not None]
        is_known = len(bounds) == 2 and all(np.ndim(bound) == 0 and np.isfinite(bound) for bound in bounds)
        return (name, [float(bound) for bound in bounds]) if is_known else None
    keys = _PARAMETERS.get(name, ())
    defaults: dict[str, Any] = {key: load_builtin(node.op_id).attributes[key].default for key in keys}
    return name, [node.attrs.get(key, default) for key, default in defaults.items()]
