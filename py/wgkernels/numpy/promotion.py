"""NumPy's rules for dtypes, with single precision wherever they ask for double."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from wgkernels.dtypes import TENSOR_DTYPES
from wgkernels.numpy.errors import DtypeError
from wgkernels.wording import listing

DTYPES: dict[str, np.dtype[Any]] = {name: np.dtype(name) for name in TENSOR_DTYPES}
DEFAULTS: dict[type, str] = {bool: "bool", int: "int32", float: "float32", complex: "complex64"}

_SINGLE = {"float64": "float32", "complex128": "complex64"}


@cache
def dtype_name(dtype: Any) -> str:
    """Of a dtype that the caller asks for."""
    name = DEFAULTS.get(dtype) or np.dtype(dtype).name
    if name not in DTYPES:
        cure = f"Use {_SINGLE[name]}" if name in _SINGLE else f"The dtypes are {listing(DTYPES)}"
        raise DtypeError(f"A GPU has no {name}. {cure}.")
    return name


def narrowed(dtype: np.dtype[Any]) -> str:
    """Of a dtype that NumPy has chosen."""
    return dtype_name(_SINGLE.get(dtype.name, dtype.name))


def promoted(given: Iterable[str | type]) -> str:
    """Of dtypes and the types of Python's numbers, which give way to any dtype of their kind."""
    return _promoted(*given)


@cache
def _promoted(*given: str | type) -> str:
    dtypes = [DTYPES[each] for each in given if isinstance(each, str)]
    numbers = [each() for each in given if isinstance(each, type)]
    if all(dtype.kind == "b" for dtype in dtypes) and int in given:
        dtypes.append(DTYPES["int32"])
    return narrowed(np.result_type(*dtypes, *numbers))


def inexact(dtype: str) -> str:
    """What a mean of such values is."""
    return dtype if DTYPES[dtype].kind in "fc" else "float32"
