"""Pickles that mean the same to a 64-bit desktop and to 32-bit Pyodide, whatever NumPy each has."""

import io
import pickle

import numpy as np


def dumps(value, lambdas=()):
    """`lambdas`, which pickle cannot carry, cross as positions in a list that the other side also has."""
    file = io.BytesIO()
    _Pickler(file, lambdas).dump(value)
    return file.getvalue()


def loads(data, lambdas=()):
    return _Unpickler(io.BytesIO(data), lambdas).load()


def lambdas_in_marks(test):
    """The lambdas and nested functions among a test's parameters, in an order that both sides agree on."""
    return list(_find_lambdas([mark.args for mark in getattr(test, "pytestmark", [])]))


def _find_lambdas(value):
    if isinstance(value, list | tuple):
        for item in value:
            yield from _find_lambdas(item)
    elif isinstance(value, dict | type({}.items()) | type({}.values())):
        yield from _find_lambdas(list(value.values() if isinstance(value, dict) else value))
    elif "<" in getattr(value, "__qualname__", ""):
        yield value


def _load_array(data):
    return np.load(io.BytesIO(data))


def _load_scalar(array):
    return array[()]


class _Pickler(pickle.Pickler):
    def __init__(self, file, lambdas):
        super().__init__(file, protocol=5)
        self._positions = {id(function): position for position, function in enumerate(lambdas)}

    def persistent_id(self, value):
        return self._positions.get(id(value))

    def reducer_override(self, value):
        # NumPy's own pickles name its private modules; the .npy format is the same everywhere.
        if type(value) is np.ndarray and not value.dtype.hasobject:
            file = io.BytesIO()
            np.save(file, value)
            return _load_array, (file.getvalue(),)
        if isinstance(value, np.generic):
            return _load_scalar, (np.asarray(value),)
        if isinstance(value, np.dtype) and value.fields is None:
            return np.dtype, (value.str,)
        return NotImplemented


class _Unpickler(pickle.Unpickler):
    def __init__(self, file, lambdas):
        super().__init__(file)
        self._lambdas = lambdas

    def persistent_load(self, position):
        return self._lambdas[position]
