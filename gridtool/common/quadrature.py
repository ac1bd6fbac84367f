"""Gauss-Legendre rules."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from gridtool.common.arrays import Floats

_rule = cache(np.polynomial.legendre.leggauss)


def gauss(edges: ArrayLike, count: int) -> tuple[Floats, Floats]:
    """The nodes and weights of `count`-point rules between consecutive edges.

    >>> x, dx = gauss([0, 1, 2], 2)
    >>> round(float(x**3 @ dx), 12)
    4.0
    """
    (nodes, weights), ends = _rule(count), np.asarray(edges, float)[:, None]
    half = np.diff(ends, axis=0) / 2
    return (ends[:-1] + half * (nodes + 1)).ravel(), (half * weights).ravel()
