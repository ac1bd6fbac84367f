"""The statistics of replicas that a subset should keep, and how each replica pulls on them."""

from collections.abc import Iterator

import numpy as np

from gridtool.common.arrays import Floats, Ints

NAMES = ("mean", "width", "skewness", "kurtosis", "kolmogorov", "correlation")
CUTS = np.linspace(-2, 2, 9)
"""Where distributions are compared, in standard deviations from the mean of all replicas."""


def standardised(values: Floats) -> Floats:
    """`values[replica, point]` with mean 0 and mean square 1 at each point."""
    centred = values - values.mean(axis=0)
    return centred / np.maximum(np.sqrt((centred * centred).mean(axis=0)), 1e-300)


def some_pairs(points: int, rng: np.random.Generator, count: int = 4000) -> Ints:
    """`pairs[2, pair]` of points, at random: a sample of the correlation matrix."""
    return rng.integers(points, size=(2, count))


def shape(z: Floats) -> tuple[Floats, Floats]:
    """The skewness and kurtosis at each point of standardised `z[replica, point]`."""
    square = z * z
    return (square * z).mean(axis=0), (square * square).mean(axis=0)


def below_cuts(z: Floats) -> Floats:
    """The fraction of `z[replica, point]` below each cut, as `[cut, point]`."""
    return np.count_nonzero(z < CUTS[:, None, None], axis=1) / len(z)


def estimates(z: Floats, pairs: Ints) -> list[Floats]:
    """Each of the `NAMES` for some of the standardised replicas, `z[replica, point]`."""
    own = standardised(z)
    columns = np.ascontiguousarray(own.T)
    correlations = np.vecdot(columns[pairs[0]], columns[pairs[1]]) / len(z)
    return [z.mean(axis=0), z.std(axis=0, ddof=1), *shape(own), below_cuts(z), correlations]


def influences(z: Floats, pairs: Ints, size: int) -> Iterator[Floats]:
    """For each of the `NAMES`, `pull[replica, point]`, whose mean over a subset of `size` is that subset's error.

    These are the estimators' influence functions, exact to first order. The width's has an offset, since
    readers divide by one less than the number of replicas.
    """
    square, (skewness, kurtosis) = z * z, shape(z)
    yield z
    yield (square - (1 - 1 / size) / (1 - 1 / len(z))) / 2
    yield (square - 3) * z - skewness * (3 * square - 1) / 2
    yield (square - 2 * kurtosis) * square - 4 * skewness * z + kurtosis
    yield ((z[:, None] < CUTS[:, None]) - below_cuts(z)).reshape(len(z), -1)
    a, b = z[:, pairs[0]], z[:, pairs[1]]
    yield a * b - (a * b).mean(axis=0) * (a * a + b * b) / 2
