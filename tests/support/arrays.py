"""Arrays for tests, on the desktop and in Pyodide alike."""

import zlib

import numpy as np

_generator = np.random.default_rng(0)


def reseed(test_id):
    """Give a test the same numbers whichever tests ran before it."""
    global _generator
    _generator = np.random.default_rng(zlib.crc32(test_id.encode()))


def normal(*shape, dtype=np.float32):
    return _generator.standard_normal(shape).astype(dtype)


def any_bytes(dtype, *shape):
    return _generator.integers(0, 256, shape).astype(dtype)


def f64(array):
    return np.asarray(array, dtype=np.float64)
