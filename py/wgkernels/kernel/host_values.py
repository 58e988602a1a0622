"""Gives dtypes to the numbers, lists and arrays of a call."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from wgkernels.arrays import (
    EXACT_IN_FLOAT32,
    Array,
    as_array,
    cast_literals,
    dtype_name,
    is_literal,
    refuse_rounded_integers,
    to_numpy,
)
from wgkernels.dtypes import DTYPES
from wgkernels.package import Package
from wgkernels.package.model import Port
from wgkernels.plan import Spec
from wgkernels.plan.outputs import DTYPE_ATTRIBUTES

WORDS = ("int32", "uint32")

_BY_ONNX_CODE = {dtype.onnx_code: name for name, dtype in DTYPES.items()}
_INDEX_DTYPES = frozenset({"int32", "int64"})


def stands_for_int64(package: Package, port: Port, dtype: str) -> bool:
    """Pyodide's NumPy makes int32 by default, and published packages hold int64 indices in either 32-bit type."""
    allowed = package.allowed_dtypes(port) or ()
    in_place = port.name in package.inputs and port.name in package.outputs
    return (
        dtype in WORDS and dtype not in allowed and "int64" in allowed and {*allowed} <= _INDEX_DTYPES and not in_place
    )


def typed_arrays(
    package: Package, values: Mapping[str, Any], specs: Mapping[str, Spec], attrs: Mapping[str, Any]
) -> dict[str, Array]:
    """`specs` are the call's other inputs. Ports that share a type variable are settled together, arrays first."""
    ports, op_id = package.inputs, package.op_id
    settled = {ports[name].dtype: spec.dtype for name, spec in specs.items() if name in ports}
    arrays: dict[str, Array] = {}
    literals: dict[tuple[str | None, str], dict[str, Array]] = {}
    for name, value in values.items():
        port, what = ports[name], f"{op_id}: {name}"
        if is_literal(value):
            group = port.dtype, "" if port.dtype in package.type_constraints else name
            literals.setdefault(group, {})[name] = to_numpy(value, what)
            continue
        array = arrays[name] = as_array(value, what)
        dtype = dtype_name(array.dtype, what)
        if dtype in WORDS and stands_for_int64(package, port, dtype):
            dtype, arrays[name] = "int64", array.astype(np.int64)
        if dtype == "int64" or port.dtype not in settled:
            settled[port.dtype] = dtype
    for name, array in arrays.items():
        variable = ports[name].dtype
        if variable in package.type_constraints and settled[variable] == "int64" and array.dtype == np.int32:
            arrays[name] = array.astype(np.int64)

    for (variable, _), group_arrays in literals.items():
        dtypes = package.allowed_dtypes(ports[next(iter(group_arrays))])
        may_switch = False
        if variable in package.type_constraints:
            is_only_read = all(port.dtype != variable for port in package.outputs.values())
            if variable in settled:
                dtypes = (settled[variable],)
                if is_only_read:  # As in a comparison, whose result has no rounding of its own to hide this one.
                    refuse_rounded_integers(group_arrays, f"{op_id}: ", settled[variable])
            elif is_only_read:
                may_switch = True
            elif (named := _named_dtype(package, attrs)) in (dtypes or ()):
                dtypes = (named,)
        arrays |= cast_literals(group_arrays, f"{op_id}: ", dtypes, may_switch=may_switch)
    return arrays


def _named_dtype(package: Package, attrs: Mapping[str, Any]) -> str:
    codes = [attrs.get(name) for name in DTYPE_ATTRIBUTES if package.op_id.startswith("ai.onnx.")]
    return next((_BY_ONNX_CODE.get(int(code), "") for code in codes if isinstance(code, int | np.integer)), "")


def implied_dtype_code(package: Package, attrs: Mapping[str, Any], outputs: Mapping[str, Any]) -> int | None:
    """Inputs that bind to attributes lose their dtype. Where it is also an output's, as in Range, this is its code.

    None leaves the dtype that the call states, or else the default, which serves Python's floats and small integers.
    """
    is_stated = attrs.get("dtype") is not None or any(isinstance(given, Spec | str) for given in outputs.values())
    if is_stated or not package.op_id.startswith("ai.onnx."):
        return None
    variables = {port.dtype for port in package.outputs.values()} & package.type_constraints.keys()
    ports = [port for name, port in package.inputs.items() if port.dtype in variables and attrs.get(name) is not None]
    numbers = [_sole_item(attrs[port.name]) for port in ports]
    if not numbers or not all(isinstance(number, int | float | np.number) for number in numbers):
        return None
    allowed = package.allowed_dtypes(ports[0]) or ()
    typed = [number.dtype for number in numbers if not is_literal(number)]
    if any(isinstance(number, float | np.inexact) for number in numbers):
        is_half = "float16" in allowed and {*typed} == {np.dtype(np.float16)}
        return DTYPES["float16"].onnx_code if is_half else None
    low, high = min(map(int, numbers)), max(map(int, numbers))
    if not typed and max(-low, high, high - low) < EXACT_IN_FLOAT32:
        return None
    for dtype in ("int16", "int32", "int64"):
        holds = np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max
        if dtype in allowed and (dtype == "int64" or (holds and all(np.can_cast(each, dtype) for each in typed))):
            return DTYPES[dtype].onnx_code
    return None


def _sole_item(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.size == 1:
        return value.flat[0]
    return value[0] if isinstance(value, list | tuple) and len(value) == 1 else value
