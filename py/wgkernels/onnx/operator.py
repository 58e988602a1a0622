"""Calls a built-in kernel as an ONNX node would: with inputs and outputs by position."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

from wgkernels.gpu.device import Device
from wgkernels.kernel.kernel import Kernel
from wgkernels.onnx.graph import Values
from wgkernels.package import Package, builtin_ids, load_builtin


@cache
def kernel_ids() -> frozenset[str]:
    return frozenset(builtin_ids())


def host_inputs(package: Package) -> set[int]:
    """The positions of the inputs that are also attributes: their values decide a shape, or the code."""
    return {index for index, name in enumerate(package.inputs) if name in package.attributes}


class Operator:
    def __init__(self, op_id: str, device: Device) -> None:
        self.package = load_builtin(op_id)
        self.device = device
        self._kernel = Kernel(self.package, device)

    def __call__(
        self,
        inputs: Values,
        attrs: dict[str, Any],
        wanted: Sequence[object] = (True,),
        args: dict[str, Any] | None = None,
    ) -> Values:
        """Gives the outputs at the positions where `wanted` is true, and None at the others."""
        names = [name if is_wanted else "" for name, is_wanted in zip(self.package.outputs, wanted, strict=False)]
        named = dict(zip(self.package.inputs, inputs, strict=False))
        results = self._kernel.run(named, attrs=attrs, args=args, outputs=list(filter(None, names)))
        return [results.get(name) for name in names]
