"""STFT and the windows."""

import numpy as np
import pytest

from tests.support.arrays import f64, normal
from wgkernels import CallError


@pytest.mark.parametrize(
    "op, formula", [("HannWindow", np.hanning), ("HammingWindow", np.hamming), ("BlackmanWindow", np.blackman)]
)
@pytest.mark.parametrize("size, periodic", [(1000, 1), (1000, 0), (1, 0)])
def test_windows(gpu, op, formula, size, periodic):
    want = formula(size + periodic)[:size]
    gpu.check_every_variant(f"ai.onnx.{op}", {"size": size}, want=want, attrs={"periodic": periodic}, atol=1e-7)


@pytest.mark.parametrize(
    "shape, length, step, windowed",
    [((2, 3001), 100, 33, True), ((3, 900, 2), 37, 5, False), ((1, 20_000, 1), 18_000, 999, True)],
)
def test_stft(gpu, shape, length, step, windowed):
    signal, window = normal(*shape), normal(length)
    is_complex = shape[2:] == (2,)
    samples = f64(signal).view(complex if is_complex else float).reshape(shape[:2])
    frames = np.lib.stride_tricks.sliding_window_view(samples, length, 1)[:, ::step] * (window if windowed else 1)
    spectra = np.fft.fft(frames) if is_complex else np.fft.rfft(frames)
    inputs = {"signal": signal, "frame_step": step} | ({"window": window} if windowed else {"frame_length": length})
    want = np.stack([spectra.real, spectra.imag], -1)
    gpu.check_every_variant("ai.onnx.STFT", inputs, want=want, attrs={"onesided": int(not is_complex)})


@pytest.mark.parametrize(
    "shape, attrs, cause",
    [
        ((1, 9, 1), {"frame_length": 4}, "frame_step"),
        ((1, 9, 1), {"frame_step": 2, "frame_length": 10}, "from 1 to 9 samples, but would have 10"),
        ((1, 9, 2), {"frame_step": 2, "frame_length": 4}, "onesided"),
    ],
)
def test_an_stft_against_the_specification_is_refused(gpu, shape, attrs, cause):
    with pytest.raises(CallError, match=cause):
        gpu.run("ai.onnx.STFT", {"signal": normal(*shape)}, attrs=attrs)
