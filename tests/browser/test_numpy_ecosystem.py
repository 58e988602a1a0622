"""Libraries that are written for the array API give on our arrays what they give on NumPy's."""

import numpy as np
import pytest

import wgkernels as wk
import wgkernels.numpy as xp
from tests.browser.numpy_programs import assert_same
from tests.support.arrays import normal


async def check(function):
    await wk.get_device()
    x = normal(4, 6)
    await assert_same(function(xp.asarray(x)), function(x), 1e-5)


async def test_array_api_compat():
    import array_api_compat as compat

    def standardize(x):
        library, moved = compat.array_namespace(x, 1.0), compat.to_device(x, compat.device(x))
        return (moved - library.mean(x, axis=0)) / library.std(x, axis=0, correction=1), compat.size(x)

    await check(standardize)
    assert compat.array_namespace(xp.ones(1)) is xp
    assert compat.is_array_api_obj(xp.ones(1)) and compat.is_writeable_array(xp.ones(1))
    with pytest.raises(TypeError, match="Multiple namespaces"):
        compat.array_namespace(xp.ones(1), np.ones(1))


async def test_array_api_extra():
    import array_api_extra as extra

    def several(x):
        whole = (x * 2).astype(np.int32)
        return [
            extra.at(x)[1:, ::2].add(1, copy=True),
            extra.at(x)[x > 0].set(0, copy=True),
            extra.apply_where(x > 0, x, lambda positive: positive**0.5, fill_value=0),
            extra.atleast_nd(x, ndim=3),
            extra.cov(x),
            extra.create_diagonal(x[0], offset=1),
            extra.isclose(x, x + 1e-9),
            extra.kron(x, x[:2, :2]),
            extra.nunique(whole),
            extra.one_hot(abs(whole[0]) % 3, 3, dtype=x.dtype),
            extra.pad(x, 1),
            extra.setdiff1d(whole[0], whole[1]),
            extra.sinc(x),
        ]

    await check(several)


async def test_einops():
    from einops import array_api as einops

    def several(x):
        packed, shapes = einops.pack([x, x[:, 0]], "h *")
        return [
            einops.rearrange(x, "(a b) (c d) -> d (c a) b", a=2, c=3),
            einops.reduce(x, "h (w two) -> w", "max", two=2),
            einops.repeat(x, "h w -> (h 2) w c", c=3),
            *einops.unpack(packed, shapes, "h *"),
        ]

    await check(several)
    np.testing.assert_array_equal(einops.asnumpy(xp.arange(3)), [0, 1, 2])
