"""Knots in x, and the local Lagrange basis of degree 4 in ln x on them."""

import numpy as np
from numpy.typing import ArrayLike

from gridtool.common.arrays import Floats, Ints
from gridtool.common.errors import InputError

DEGREE = 4


def lambert_knots(smallest: float, count: int = 196, slope: float = 30) -> Floats:
    """Knots evenly spaced in y = slope (1 - x) - ln x: logarithmic at small x and linear at large x."""
    y = np.linspace(slope * (1 - smallest) - np.log(smallest), 0, count)
    log_x = np.zeros(count)
    for _ in range(20):
        log_x += (slope * (1 - np.exp(log_x)) - log_x - y) / (slope * np.exp(log_x) + 1)
    knots = np.concatenate([[smallest], np.exp(log_x[1:])])
    knots.flags.writeable = False
    return knots


TABLE_X = lambert_knots(2e-7, 50, 5)
"""The 50 knots of NNPDF's FK tables."""
SET_X = lambert_knots(1e-9)
"""The 196 knots of NNPDF's sets."""


def stencils(count: int) -> Ints:
    """`[interval, DEGREE + 1]`: the knots that shape each interval between `count` knots, as in EKO."""
    return np.clip(np.arange(count - 1) - 1, 0, count - 1 - DEGREE)[:, None] + np.arange(DEGREE + 1)


def interpolation_weights(knots: ArrayLike, x: ArrayLike) -> Floats:
    """`weights[x, knot]`, such that `weights @ values[knot]` interpolates a function to `x`.

    >>> bool(np.isclose(interpolation_weights(TABLE_X, [0.1]) @ np.log(TABLE_X), np.log(0.1))[0])
    True
    """
    knots, x = np.asarray(knots, float), np.atleast_1d(np.asarray(x, float))
    inside = (x >= knots[0] * (1 - 1e-7)) & (x <= knots[-1] * (1 + 1e-7))
    if not inside.all():
        raise InputError(
            f"x = {x[~inside][0]:g} is outside the knots, {knots[0]:g} to {knots[-1]:g}. "
            "Use knots that cover it."
        )
    used = stencils(len(knots))[np.clip(np.searchsorted(knots, x) - 1, 0, len(knots) - 2)]
    nodes = np.log(knots)[used]
    own = np.eye(DEGREE + 1, dtype=bool)
    above = np.where(own, 1, np.log(x)[:, None, None] - nodes[:, None, :])
    below = np.where(own, 1, nodes[:, :, None] - nodes[:, None, :])
    weights = np.zeros((len(x), len(knots)))
    np.put_along_axis(weights, used, (above / below).prod(-1), axis=1)
    return weights
