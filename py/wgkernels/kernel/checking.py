"""Compares what a kernel's variants compute with what they should."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from wgkernels.arrays import Array, to_numpy
from wgkernels.errors import CallError, KernelError
from wgkernels.gpu.runtime import POISON, Runtime
from wgkernels.gpu.tensor import Tensor, storage_of
from wgkernels.kernel.call import Call, Settings
from wgkernels.kernel.running import run_call
from wgkernels.package import Package
from wgkernels.plan import Spec

# By dtype: the default rtol, and the default atol as a share of the largest wanted value. Other dtypes are exact.
_DEFAULT_TOLERANCES = {"float32": (1e-4, 1e-5), "float16": (2e-3, 1e-3)}
_PIECE_ELEMENTS = 1 << 20


def wanted_outputs(package: Package, want: Any) -> dict[str, Array]:
    """`want` is a dict of outputs or, as a call would give them, one array or a tuple."""
    if not isinstance(want, Mapping):
        required = [name for name, port in package.outputs.items() if not port.optional]
        values = [want] if len(required) == 1 else list(want)
        if len(values) != len(required):
            raise CallError(f"{package.op_id} has {len(required)} required outputs, but want has {len(values)}.")
        want = dict(zip(required, values, strict=True))
    if not want:
        raise CallError("want is empty, so there is nothing to check.")
    return {name: to_numpy(value, f"want[{name!r}]") for name, value in want.items()}


async def run_on_poison(runtime: Runtime, call: Call, variant: str | None, tunables: Settings) -> dict[str, Array]:
    """Leaves the call's inputs as they were, even those that the kernel updates in place."""
    trial = copy.copy(call)
    trial.targets = {name: copy.copy(tensor) for name, tensor in call.targets.items()}
    trial.data = {name: trial.targets.get(name, data) for name, data in call.data.items()}
    was_poisoning, runtime.poison = runtime.poison, True
    try:
        results: dict[str, Tensor] = run_call(runtime, trial, variant, tunables)
    finally:
        runtime.poison = was_poisoning
    reads = {name: _as_stored(tensor).numpy() for name, tensor in results.items()}
    return {name: await read for name, read in reads.items()}


def _as_stored(tensor: Tensor) -> Tensor:
    """A narrow integer's whole word, as the next kernel would read it. As a bool, poison would pass for True."""
    storage = storage_of(tensor, tensor._runtime, "the output")
    return Tensor(tensor._runtime, storage, Spec.trusted(tensor.shape, tensor._form), tensor._form)


def _is_poison(got: Array) -> Array:
    """Only for floats, where poison is a NaN and would match any other."""
    if got.dtype.kind != "f":
        return np.zeros(got.shape, bool)
    return np.asarray(got.view(f"u{got.itemsize}") == POISON >> (32 - 8 * got.itemsize))


def agree(got: Array, want: Array) -> bool:
    """Whether two results of a call are alike within the default tolerances. It works in pieces, to spare the heap."""
    if got.shape != want.shape:
        return False
    got, want = got.reshape(-1), want.reshape(-1)
    pieces = [slice(start, start + _PIECE_ELEMENTS) for start in range(0, want.size, _PIECE_ELEMENTS)]
    unequal = [piece for piece in pieces if got[piece].tobytes() != want[piece].tobytes()]
    if not unequal:
        return True
    rtol, atol_share = _DEFAULT_TOLERANCES.get(got.dtype.name, (0, 0))
    largest = max(float(np.abs(want[piece]).max(initial=0, where=np.isfinite(want[piece]))) for piece in pieces)
    try:
        for piece in unequal:
            largest_error(got[piece], want[piece], rtol, atol_share * largest, "")
    except KernelError:
        return False
    return True


def largest_error(got: Array, want: Array, rtol: float | None, atol: float | None, what: str) -> float:
    """Raises a `KernelError` unless `|got - want| <= atol + rtol |want|`. NaN matches only NaN."""
    if got.shape != want.shape:
        raise KernelError(f"{what} has the shape {got.shape}, but {want.shape} is wanted.")
    actual, expected = got.astype(np.float64), want.astype(np.float64)
    finite = np.isfinite(expected)
    default_rtol, atol_share = _DEFAULT_TOLERANCES.get(got.dtype.name, (0, 0))
    rtol = default_rtol if rtol is None else rtol
    atol = atol_share * np.abs(expected).max(initial=0, where=finite) if atol is None else atol
    with np.errstate(all="ignore"):
        # Compared in their own dtypes too: float64 cannot tell large int64s apart, and float16 overflows.
        equal = (got == (want.astype(got.dtype) if got.dtype.kind == "f" else want)) | (
            np.isnan(actual) & np.isnan(expected)
        )
        errors = np.abs(actual - expected)
        right = equal | (finite & (errors <= atol + rtol * np.abs(expected)) & bool(atol or rtol))
    poisoned = _is_poison(got)
    right &= ~poisoned
    if not right.all():
        first = tuple(map(int, np.unravel_index(np.argmin(right), right.shape)))
        unwritten = poisoned[first] or got[first].item() == POISON
        found = "unwritten, or computed from what is" if unwritten else got[first]
        raise KernelError(
            f"{what} is wrong in {right.size - np.count_nonzero(right)} of {right.size} values "
            f"(rtol {rtol:.3g}, atol {atol:.3g}). At {first} it is {found}, but {want[first]} is wanted."
        )
    return float(np.max(errors, initial=0, where=np.isfinite(errors)))
