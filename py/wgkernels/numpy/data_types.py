"""Questions about dtypes, and about what this namespace can do."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from wgkernels.gpu.device import Device
from wgkernels.gpu.opening import default_device
from wgkernels.numpy.promotion import DEFAULTS, DTYPES, narrowed, promoted
from wgkernels.plan.spec import MAX_RANK

_STANDARD_LACKS = ("float16",)


class FloatInfo(NamedTuple):
    """Of Python's numbers, which take an array's dtype."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    tiny: float
    dtype: np.dtype[Any]


def _name(value: Any) -> str:
    """Of any of NumPy's dtypes, since a question makes no array."""
    dtype = value if isinstance(value, type) else getattr(value, "dtype", value)
    return DEFAULTS.get(dtype) or np.dtype(dtype).name


def finfo(type: Any, /) -> FloatInfo:
    info = np.finfo(_name(type))
    return FloatInfo(info.bits, *map(float, (info.eps, info.max, info.min, info.tiny, info.tiny)), info.dtype)  # type: ignore[call-arg, arg-type]


def iinfo(type: Any, /) -> np.iinfo[Any]:
    return np.iinfo(_name(type))


def result_type(*arrays_and_dtypes: Any) -> np.dtype[Any]:
    return DTYPES[
        promoted(
            type(each) if type(each) in DEFAULTS else narrowed(np.dtype(_name(each))) for each in arrays_and_dtypes
        )
    ]


def can_cast(from_: Any, to: Any, /, casting: Any = "safe") -> bool:
    return bool(np.can_cast(_name(from_), _name(to), casting))


def isdtype(dtype: Any, kind: Any) -> bool:
    return bool(np.isdtype(dtype, kind))


class __array_namespace_info__:
    """The array API's way to ask a library about itself."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_RANK}

    def default_device(self) -> Device:
        return default_device()

    def devices(self) -> tuple[Device, ...]:
        return (default_device(),)

    def default_dtypes(self, *, device: Device | None = None) -> dict[str, np.dtype[Any]]:
        kinds = {"real floating": float, "complex floating": complex, "integral": int, "indexing": int}
        return {kind: DTYPES[DEFAULTS[number]] for kind, number in kinds.items()}

    def dtypes(self, *, device: Device | None = None, kind: Any = None) -> dict[str, np.dtype[Any]]:
        standard = {name: dtype for name, dtype in DTYPES.items() if name not in _STANDARD_LACKS}
        return {name: dtype for name, dtype in standard.items() if kind is None or isdtype(dtype, kind)}
