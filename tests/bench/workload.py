"""A case's arrays, made cheaply, and the check of a result at a sample of places."""

from functools import cache
from math import prod

import numpy as np

# Big arrays repeat one random block. Its length is prime, so no two rows of a matrix line up with it alike.
BLOCK_LENGTH = 262_139
RUNS = 48
RUN_LENGTH = 16


@cache
def random_block(seed, integers):
    random = np.random.default_rng(seed)
    return random.integers(0, 256, BLOCK_LENGTH) if integers else random.standard_normal(BLOCK_LENGTH)


def random_array(port, seed):
    dtype = port.numpy_dtype
    if port.fill is not None:
        return np.full(port.shape, port.fill, dtype)
    integers = dtype.kind != "f"
    block = random_block(seed, integers)[: prod(port.shape)]
    return np.resize((block if integers else block * port.scale).astype(dtype), prod(port.shape)).reshape(port.shape)


def run_starts(shape, length):
    """Where the sampled runs begin: at both ends, across the ends of rows, and anywhere."""
    random = np.random.default_rng(0)
    size = prod(shape)
    row_ends = random.integers(0, size // shape[-1], RUNS // 4) * shape[-1] - length // 2
    starts = np.concatenate([[0, size], row_ends, random.integers(0, size, RUNS - len(row_ends) - 2)])
    return np.clip(starts, 0, size - length)


class Workload:
    """The inputs of a case, and runs of its output to compare results on. `made` holds any inputs that exist."""

    def __init__(self, case, made=()):
        self.case = case
        self.arrays = {
            port.name: made[port.name] if port.name in made else random_array(port, seed)
            for seed, port in enumerate(case.inputs)
        }
        self._dtype = case.output.numpy_dtype
        length = min(RUN_LENGTH, prod(case.output.shape))
        starts = run_starts(case.output.shape, length)
        self._places = (starts[:, None] + np.arange(length)).ravel()
        self._references = {}
        self.byte_runs = {"starts": (starts * self._dtype.itemsize).tolist(), "length": length * self._dtype.itemsize}

    def error_of(self, output):
        return self.error(output.flat[self._places].tobytes(), self.case)

    def error(self, sampled_bytes, case):
        """The relative L2 error of the bytes found at `byte_runs`. `case` is this one, or a part of its work."""
        if case not in self._references:
            self._references[case] = case.reference(self.arrays, self._places).astype(np.float64)
        want = self._references[case]
        got = np.frombuffer(sampled_bytes, self._dtype).astype(np.float64)
        return float(np.linalg.norm(got - want) / np.linalg.norm(want))
