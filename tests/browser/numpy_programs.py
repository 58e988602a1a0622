"""Runs the same source on NumPy and on `wgkernels.numpy`, and compares. For use inside Pyodide."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wgkernels.numpy as xp

SINGLE = {"float64": "float32", "complex128": "complex64"}


def outcome(library, source, arrays):
    """The value of the last of the statements, which `;` parts, or what one of them raised."""
    *statements, last = source.split("; ")
    names = {"np": library, "host": np, **arrays}
    with warnings.catch_warnings(action="ignore"):
        exec("\n".join(statements), names)
        return eval(last, names)


async def assert_same(got, want, tolerance=0):
    if isinstance(want, tuple | list):
        assert len(got) == len(want)
        for pair in zip(got, want, strict=True):
            await assert_same(*pair, tolerance)
        return
    if not isinstance(want, np.ndarray | np.generic):
        assert got == want
        return
    assert isinstance(got, xp.ndarray), f"it gave a {type(got)}"
    assert (got.shape, got.dtype.name) == (want.shape, SINGLE.get(want.dtype.name, want.dtype.name))
    values = await got.numpy()
    if tolerance and want.dtype.kind in "fc":
        scale = np.abs(want[np.isfinite(want)]).max(initial=0)
        assert_allclose(values, want, tolerance, tolerance * scale)
    else:
        assert_array_equal(values, want)


async def check_programs(device, sources, arrays, tolerance=2e-6):
    """Each line of `sources` must give NumPy's values and dtypes, or raise what NumPy raises."""
    failures = []
    for source in filter(None, map(str.strip, sources.splitlines())):
        used = {name: array for name, array in arrays.items() if name in source}
        try:
            await _check(source, used, {name: xp.asarray(x, device=device) for name, x in used.items()}, tolerance)
        except Exception as error:
            failures.append(f"{source}\n    {type(error).__name__}: {str(error).strip()[:600]}")
    if failures:
        pytest.fail("\n".join(failures))


async def _check(source, arrays, uploaded, tolerance):
    try:
        want = outcome(np, source, {name: array.copy() for name, array in arrays.items()})
    except (ValueError, TypeError, IndexError, OverflowError) as error:
        kind = next(each for each in type(error).__mro__ if not each.__name__.startswith(("_", "UFunc")))
        try:
            await outcome(xp, source, uploaded).numpy()
        except kind:
            return
        raise AssertionError(f"NumPy raises {error!r}") from None
    await assert_same(outcome(xp, source, uploaded), want, tolerance)


async def run_program(device, statements, wanted):
    """A read is queued where it stands, and compared at the end."""
    names, reads = {"np": xp, "upload": lambda values: xp.asarray(values, device=device)}, []
    for statement in statements:
        if statement.startswith("read "):
            reads.append(names[statement.removeprefix("read ")].numpy())
        else:
            exec(statement, names)
    for read, want in zip(reads, wanted, strict=True):
        assert_array_equal(await read, want, strict=True)
