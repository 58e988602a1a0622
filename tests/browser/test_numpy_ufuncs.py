"""Each elementwise function of `wgkernels.numpy` against NumPy's, on ordinary and special values."""

import numpy as np
import pytest

import wgkernels as wk
import wgkernels.numpy as xp
from tests.browser.numpy_programs import SINGLE
from wgkernels.numpy.ufunc_table import UFUNCS

REALS = [0.0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2, -2.5, 3, 0.1, 1e-3, -7.25, 20, 1234.5, np.inf, -np.inf, np.nan]
WHOLE = [0, 1, -1, 2, 3, -3, 7, -8, 31, 33, 100, -128, 2**31 - 1, -(2**31), 2**40 + 5, -(2**63)]
COMPLEX = [0.5 + 0.25j, -1.5 + 2j, 3 - 0.5j, -0.1 - 0.2j, 2, -3, 2j, 1e-3 + 1e-3j]


def samples(dtype):
    return np.array({"f": REALS, "c": COMPLEX}.get(np.dtype(dtype).kind, WHOLE)).astype(dtype)


async def mismatch(name, dtype):
    ufunc, x = getattr(np, name), samples(dtype)
    are_counts = x.dtype.kind == "i" and name in ("power", "left_shift", "right_shift")
    operands = [x] if ufunc.nin == 1 else [x[:, None], x[(x >= 0) & (x < 2**31)] if are_counts else x]
    try:
        want = ufunc(*(each.astype(complex) if dtype == "complex64" else each for each in operands))
    except TypeError:
        with pytest.raises(TypeError):
            getattr(xp, name)(*operands)
        return None
    if x.dtype.kind in "biu" and want.dtype.kind == "f":  # These are the functions of float32, after a conversion.
        return None if getattr(xp, name)(*operands).dtype == "float32" else f"{name}: the dtype"
    got = await getattr(xp, name)(*operands).numpy()
    assert got.dtype == SINGLE.get(want.dtype.name, want.dtype.name), name
    wrong = got != want
    if want.dtype.kind in "fc":
        tolerance = {"float16": 2e-3, "float32": 3e-5 if name == "power" else 2e-6, "complex64": 1e-5}[dtype]
        wrong = ~np.isclose(got, want, 0 if name == "nextafter" else tolerance, 1e-37, equal_nan=True)
    if name == "reciprocal" and x.dtype.kind in "biu":
        wrong &= x != 0  # NumPy's is whatever the processor makes of an infinity.
    cases = [each[wrong][:4] for each in (*np.broadcast_arrays(*operands), got, want)]
    return f"{name}: operands, ours and NumPy's are {cases}" if wrong.any() else None


@pytest.mark.parametrize("dtype", ["float32", "complex64", "bool", "int8", "uint32", "int64"])
async def test_every_ufunc_matches_numpy(dtype):
    await wk.get_device()
    with np.errstate(all="ignore"):
        mismatches = [await mismatch(name, dtype) for name in UFUNCS]
    if any(mismatches):
        pytest.fail("\n".join(filter(None, mismatches)))


@pytest.mark.full_device
async def test_float16_rounds_after_each_step():
    if "shader-f16" not in (await wk.get_device()).info.features:
        pytest.skip("the device has no float16")
    with np.errstate(all="ignore"):
        assert [await mismatch(name, "float16") for name in ("add", "divide", "exp", "nextafter", "less")] == [None] * 5
    x = np.array([2048, 0.1, 60000], np.float16)
    y = xp.asarray(x)
    np.testing.assert_array_equal(await ((y + 1) - y + y * 2).numpy(), (x + 1) - x + x * 2, strict=True)
    assert await xp.ones(5000, xp.float16).sum().numpy() == np.float16(5000)
