"""Simulations and fits as they are written for NumPy. Each step takes the library, so one source runs on both."""

from collections.abc import Callable
from typing import NamedTuple

import numpy


class Program(NamedTuple):
    start: Callable
    """Gives the state for a size, as NumPy's arrays."""
    step: Callable
    """Takes the library and the state, and gives the next state."""


def _floats(*arrays):
    return [array.astype(numpy.float32) for array in arrays]


def _seeded():
    return numpy.random.default_rng(0)


def start_gray_scott(size):
    spots = _seeded().random((size, size)) < 0.1
    return _floats(1 - 0.5 * spots, 0.25 * spots)


def laplacian(np, a):
    return np.roll(a, 1, 0) + np.roll(a, -1, 0) + np.roll(a, 1, 1) + np.roll(a, -1, 1) - 4 * a


def gray_scott(np, u, v):
    reaction = u * v * v
    return u + 0.16 * laplacian(np, u) - reaction + 0.035 * (1 - u), v + 0.08 * laplacian(np, v) + reaction - 0.1 * v


def start_n_body(size):
    generator = _seeded()
    return _floats(generator.normal(size=(size, 3)), numpy.zeros((size, 3)), generator.random(size) / size)


def n_body(np, positions, velocities, masses):
    offsets = positions[None, :, :] - positions[:, None, :]
    pull = masses * ((offsets * offsets).sum(axis=2) + 0.01) ** -1.5
    velocities = velocities + 0.01 * (offsets * pull[:, :, None]).sum(axis=1)
    return positions + 0.01 * velocities, velocities, masses


def start_k_means(size):
    generator = _seeded()
    clusters = 3 * generator.normal(size=(4, 8))
    points = clusters[numpy.arange(size) % 4] + generator.normal(size=(size, 8))
    return [*_floats(points, points[:4]), numpy.arange(4, dtype=numpy.int32)]


def k_means(np, points, centres, names):
    labels = ((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2).argmin(axis=1)
    members = (labels[:, None] == names).astype(np.float32)
    return points, members.T @ points / members.sum(axis=0)[:, None], names


def start_logistic(size):
    generator = _seeded()
    features = generator.normal(size=(size, 8))
    return _floats(features, features @ generator.normal(size=8) + generator.normal(size=size) > 0, numpy.zeros(8))


def logistic(np, features, targets, weights):
    predictions = 1 / (1 + np.exp(-(features @ weights)))
    return features, targets, weights - 0.5 * (features.T @ (predictions - targets)) / len(targets)


def start_heat(size):
    return _floats(_seeded().random((size, size)))


def heat(np, u):
    u[1:-1, 1:-1] += 0.2 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1])
    return (u,)


PROGRAMS = {
    "gray_scott": Program(start_gray_scott, gray_scott),
    "n_body": Program(start_n_body, n_body),
    "k_means": Program(start_k_means, k_means),
    "logistic": Program(start_logistic, logistic),
    "heat": Program(start_heat, heat),
}
