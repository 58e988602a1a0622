"""NumPy's exceptions, for what only the GPU finds out."""

from __future__ import annotations

import numpy as np

from wgkernels.errors import CallError

SINGULAR = "Singular matrix"
NOT_POSITIVE_DEFINITE = "Matrix is not positive definite"


class DtypeError(CallError, TypeError):
    """A GPU has no such dtype."""


class OutOfBounds(CallError, IndexError):
    """An index on the GPU was out of range."""


class LinAlgFault(CallError, np.linalg.LinAlgError):
    """A matrix could not be factored."""


def as_numpy_error(fault: CallError) -> CallError:
    message = str(fault)
    if message in (SINGULAR, NOT_POSITIVE_DEFINITE):
        return LinAlgFault(message)
    return OutOfBounds(message) if message.startswith("index ") else fault
