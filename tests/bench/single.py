"""A case for any single operator, so that a new row needs only its shapes and a formula."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import prod

import numpy as np

from .cases import Case, Port, times


@dataclass(frozen=True)
class Operator(Case):
    """One call of `op`. Its ports are matched to the operator's by position, so their names are free.

    `formula(*inputs, **attrs)` gives the output from float64 or int64 arrays. It is pickled by name, so it must come
    from NumPy or from a module of this folder.
    """

    op: str
    inputs: tuple[Port, ...]
    output: Port
    formula: Callable
    attributes: dict = field(default_factory=dict, hash=False)
    host_inputs: dict = field(default_factory=dict, hash=False)  # Integers that are ONNX's last inputs, such as axes.
    skipped: tuple[int, ...] = ()  # The positions of optional inputs that are left out before a later one.
    unchecked_outputs: tuple[str, ...] = ()  # Later outputs that the operator always gives.
    # So many leading inputs share the output's first axis, whose entries do not mix. Only sampled ones are computed.
    batched: int = 0
    opset: int = 23
    label: str = ""
    operations: int | None = None
    can_use_matrices: bool = False

    @property
    def name(self):
        first = self.inputs[0]
        return " ".join(filter(None, [self.op.rpartition(".")[2], times(first.shape), first.dtype, self.label]))

    @property
    def attrs(self):
        return self.attributes | self.host_inputs

    @property
    def input_names(self):
        """By position, with "" for a skipped input, as in an ONNX node."""
        names = [port.name for port in self.inputs]
        for position in self.skipped:
            names.insert(position, "")
        return names

    def reference(self, arrays, places):
        inputs = [arrays[port.name] for port in self.inputs]
        if self.batched:
            entry_size = prod(self.output.shape[1:])
            entries, which = np.unique(places // entry_size, return_inverse=True)
            inputs[: self.batched] = [array[entries] for array in inputs[: self.batched]]
            places = which * entry_size + places % entry_size
        exact = [array.astype(np.float64 if array.dtype.kind == "f" else np.int64) for array in inputs]
        return np.asarray(self.formula(*exact, **self.attrs)).flat[places]

    def shrunk(self):
        def cut(port):
            return replace(port, shape=(min(port.shape[0], 4), *port.shape[1:]))

        inputs = (*map(cut, self.inputs[: self.batched]), *self.inputs[self.batched :])
        return replace(self, inputs=inputs, output=cut(self.output)) if self.batched else self
