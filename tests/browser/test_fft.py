"""`wgkernels.fft` against numpy.fft in float64."""

import numpy as np
import pytest

import wgkernels as wk
from tests.support.arrays import normal


def complex_normal(*shape):
    return normal(*shape) + 1j * normal(*shape)


def assert_close(got, want):
    assert got.shape == want.shape
    assert got.dtype == (np.complex64 if want.dtype.kind == "c" else np.float32)
    assert np.linalg.norm(got - want) <= 1e-6 * np.linalg.norm(want)


def in_double(array):
    return array.astype(np.result_type(array, np.float64))


@pytest.mark.parametrize(
    "name, make, options",
    [
        ("fft", complex_normal, {}),
        ("fft", normal, {"n": 8, "axis": 0, "norm": "forward"}),
        ("ifft", complex_normal, {"n": 4, "norm": "ortho"}),
        ("rfft", normal, {"norm": "ortho"}),
        ("irfft", complex_normal, {"norm": "forward"}),
        ("irfft", normal, {"n": 5, "axis": -2}),
        ("fft2", complex_normal, {"norm": "backward"}),
        ("ifft2", complex_normal, {"s": (4, -1), "axes": (0, 2)}),
        ("rfft2", normal, {"axes": (2, 1)}),
        ("irfft2", complex_normal, {}),
        ("fftn", complex_normal, {"s": (4, 8), "axes": (1, 1)}),
        ("ifftn", complex_normal, {}),
        ("rfftn", normal, {"norm": "ortho"}),
        ("irfftn", complex_normal, {"s": (4, 4, 5), "axes": (0, 1, 2)}),
    ],
    ids=lambda value: getattr(value, "__name__", None),
)
async def test_matches_numpy(name, make, options):
    array = make(4, 4, 6)
    assert_close(await getattr(wk.fft, name)(array, **options), getattr(np.fft, name)(in_double(array), **options))


async def test_lengths_without_axes_belong_to_the_last_axes():
    array = normal(4, 4, 6)
    assert_close(await wk.fft.rfftn(array, s=(4, 6)), np.fft.rfftn(in_double(array), axes=(1, 2)))


async def test_no_axes_change_only_the_type():
    array = normal(4, 6)
    assert_close(await wk.fft.fftn(array, axes=()), array.astype(np.complex128))


@pytest.mark.parametrize(
    "data",
    [
        [1, 2, 3, 5],
        np.array([True, False, False, True]),
        np.arange(8, dtype=">f8")[::-2],
        np.arange(4, dtype=np.float16),
        np.asfortranarray(np.arange(12).reshape(3, 4) * (1 + 2j)),
        np.zeros((0, 4)),
    ],
    ids=["list", "bool", "strided big-endian float64", "float16", "column-major complex128", "empty"],
)
async def test_takes_arrays_as_users_have_them(data):
    assert_close(await wk.fft.fft(data), np.fft.fft(in_double(np.asarray(data))))


async def test_a_tensor_stays_on_its_device(device):
    array = normal(4, 4, 6)
    spectrum = await wk.fft.rfftn(device.tensor(array))
    again = await wk.fft.irfftn(spectrum)
    assert isinstance(spectrum, wk.Tensor)
    assert again.device is device
    assert_close(await spectrum.numpy(), np.fft.rfftn(in_double(array)))
    assert_close(await again.numpy(), in_double(array))


async def test_a_tensor_is_transformed_without_yielding(device):
    """Queued work is submitted when Python yields to the event loop."""
    with pytest.raises(StopIteration):
        wk.fft.fft2(device.tensor(normal(4, 6))).send(None)


@pytest.mark.parametrize(
    "name, data, options, cause",
    [
        ("fft", [1, 2], {"n": 0}, "at least one point"),
        ("fft", [1, 2], {"n": -1}, "at least one point"),
        ("fft", [1, 2], {"n": 2.5}, "whole number"),
        ("fft", [], {}, "at least one point"),
        ("irfft", [1], {}, "at least one point"),
        ("fft", 3, {}, "no axis -1"),
        ("fft2", [1, 2], {}, "no axis -2"),
        ("fft", [1, 2], {"norm": "unit"}, "norm must be"),
        ("fft", ["a"], {}, "must be a Tensor, an array"),
        ("fft", [1, -1e39], {}, "float32 cannot hold"),
        ("ifft", np.array([1, 1e300j]), {}, "float32 cannot hold"),
        ("rfft", [1j, 2], {}, "takes real values"),
        ("fftn", [1, 2], {"s": (2, 2), "axes": (0,)}, "2 lengths for 1 axes"),
        ("fftn", [1, 2], {"axes": 0}, "must be a sequence"),
        ("rfftn", [1, 2], {"axes": ()}, "at least one axis"),
    ],
)
async def test_bad_arguments_name_their_cause(name, data, options, cause):
    with pytest.raises(wk.CallError, match=cause):
        await getattr(wk.fft, name)(data, **options)


async def test_an_integer_tensor_is_refused(device):
    with pytest.raises(wk.CallError, match="float32 or complex64"):
        await wk.fft.fft(device.zeros(4, np.int32))


def test_both_ways_of_importing_agree():
    import wgkernels.fft

    assert wk.fft is wgkernels.fft
    assert not hasattr(wk, "ftt")
