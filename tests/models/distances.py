"""How far a result is from the reference's. Each is NaN if the result holds one."""

import numpy as np

FRAME, HOP = 512, 128


def relative_error(got, want):
    got, want = (np.asarray(array, np.float64) for array in (got, want))
    return float(np.linalg.norm(got - want) / (np.linalg.norm(want) or 1))


def spectrogram_error(got, want):
    """For sound whose phase is left to chance or to rounding."""

    def spectrogram(sound):
        frames = np.lib.stride_tricks.sliding_window_view(sound.ravel(), FRAME)[::HOP]
        return np.abs(np.fft.rfft(frames * np.hanning(FRAME)))

    return relative_error(spectrogram(got), spectrogram(want))
