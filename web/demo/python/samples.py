"""A sound and a picture for the scripts: the visitor's own, or else one made here."""

import numpy as np
import page
from numpy.typing import NDArray

RATE = 16_000


def sound() -> tuple[NDArray[np.float32], int]:
    """Mono samples, and how many there are in a second."""
    return (page.file.data, page.file.rate) if page.file else (_tune().astype(np.float32), RATE)


def picture() -> NDArray[np.float32]:
    """Red, green and blue planes, from 0 to 1."""
    if page.file:
        return np.moveaxis(page.file.data[..., :3], -1, 0).astype(np.float32) / 255
    return _curves()


def _tune() -> NDArray[np.float64]:
    """Plucked notes under a whistle."""
    time = np.arange(4 * RATE) / RATE
    pitch = 4600 + 2200 * np.sin(time * 2.4 - 1) + 260 * np.sin(time * 34)
    tune = 0.02 * np.sin(2 * np.pi * np.cumsum(pitch) / RATE) * np.sin(np.pi * time / 4)
    for beat, semitones in enumerate([0, 4, 7, 12, 16, 12, 7, 11, 12]):
        start = int((0.1 + 0.4 * beat) * RATE)
        age = time[: len(time) - start][:RATE]
        for overtone in range(1, 8):
            loudness = 0.25 / overtone**1.5 * np.exp(-age * (6 + 2 * overtone)) * np.minimum(age * 150, 1)
            frequency = 392 * 2 ** (semitones / 12) * overtone
            tune[start : start + RATE] += loudness * np.sin(2 * np.pi * frequency * age)
    return tune


def _curves(size: int = 512) -> NDArray[np.float32]:
    """Thin bright lines and stars on a dark ground."""
    pixels = np.empty((3, size, size), np.float32)
    pixels[:] = np.reshape([0.05, 0.04, 0.14], (3, 1, 1))
    rows, columns = np.random.default_rng(0).integers(size, size=(2, 60))
    pixels[:, rows, columns] = 1
    turn = np.linspace(0, 2 * np.pi, 40_000)
    points = size * (0.5 + 0.5j + 0.27 * np.exp(2j * turn) + 0.19 * np.exp(-5j * turn))
    colours = 0.7 + 0.3 * np.cos(turn + np.array([[0], [2.1], [4.2]]))
    pixels[:, points.real.astype(int), points.imag.astype(int)] = colours
    return pixels
