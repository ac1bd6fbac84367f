"""Mellin inversion on one fixed contour, as a matrix product.

A kernel K(N) takes F = x f to F'(x) = Im[integral of x^-M K(N) F(M) dN] / pi, where M = N - 1 and the
integral runs along the upper half of the contour. F is interpolated between knots, so F(M) is a sum over
the knots' values with weights that are known in closed form, and that do not depend on K.
"""

from functools import lru_cache
from itertools import pairwise
from math import comb, factorial

import numpy as np
from numpy.typing import NDArray

from gridtool.common.arrays import Floats
from gridtool.common.errors import InputError
from gridtool.evolution.interpolation import DEGREE, stencils

Complexes = NDArray[np.complex128]

_REACH = 1e5
_SMALLEST_STEP = 30 / _REACH  # in ln x: x^-M must die out between neighbouring knots
_BANDS = (0, 10, 40)  # where the bands of input knots start
_DEAD = -60.0  # the logarithm of an x^-M that no longer counts
_POWERS = np.arange(DEGREE + 1)


def gauss(edges: Floats, count: int) -> tuple[Floats, Floats]:
    """The nodes and weights of `count`-point Gauss-Legendre rules between consecutive edges."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (nodes + 1)).ravel(), (half * weights).ravel()


def _contour() -> tuple[Complexes, Complexes]:
    """N = 1.3 + z exp(3 pi i / 4) and dN, in panels that are narrow near the pole at N = 1."""
    z, dz = gauss(np.concatenate([[0, 0.08, 0.16], np.geomspace(0.25, _REACH, 28)]), 12)
    direction = np.exp(0.75j * np.pi)
    return 1.3 + z * direction, dz * direction


MOMENTS, _MEASURE = _contour()


def _fade(m: Complexes) -> Complexes:
    """A function that is analytic right of the contour, O(M^5) at small M, and 1 - O(M^-6) at large M."""
    t, rest = m / (m + 100), 100 / (m + 100)
    return np.sum([comb(10, k) * t**k * rest ** (10 - k) for k in range(5, 11)], axis=0)


def _interval(log_nodes: Floats, width: float, causal: bool) -> tuple[Complexes, Complexes]:
    """The transforms `[node, N]` of the basis on an interval (0, width) in ln x, given its nodes.

    The first is the integral of exp(M u) p(u) du. The second is for an interval that starts at the output
    knot: its lower end's term dies only as 1 / M, but has no singularity right of the contour and so adds
    nothing. It is removed at large M alone, because at small M it is huge and would swamp the rest.
    A kernel that is not `causal` needs all of it removed, which continues p below the knot.
    """
    m = MOMENTS - 1
    coefficients = np.linalg.inv(np.vander(log_nodes / width, increasing=True)).T
    # By parts, each end gives the sum over k of (-1)^k p^(k) / M^(k + 1).
    series = np.array([(-1) ** k * factorial(k) / (m * width) ** (k + 1) for k in _POWERS]) * width
    shift = np.array([[comb(n, k) for k in _POWERS] for n in _POWERS])
    lower, upper = coefficients @ series, coefficients @ shift @ series * np.exp(m * width)
    whole = upper - lower
    near = np.abs(m) * width < 10
    whole[:, near] = (
        (coefficients @ _U ** _POWERS[:, None] * _DU) @ np.exp(np.outer(_U, m[near] * width)) * width
    )
    return whole, whole + lower * (_FADE if causal else 1)


_U, _DU = gauss(np.array([0.0, 1.0]), 16)
_FADE = _fade(MOMENTS - 1)
_TURNED = _MEASURE / (1j * np.pi)  # Im(w K) is the real dot product of K with conj(w / i).


@lru_cache(maxsize=2)
def _weights(knots: tuple[float, ...], causal: bool) -> list[tuple[int, slice, Floats]]:
    """Each output knot but the last, with some of its input knots and their weights `[input knot, 2 N]`.

    The weights of distant knots die out early along the contour, and end there.
    """
    log_x, used = np.log(knots), stencils(len(knots))
    beyond = np.zeros((len(knots), len(MOMENTS)), complex)
    blocks = []
    for knot in reversed(range(len(knots) - 1)):
        width, first = log_x[knot + 1] - log_x[knot], used[knot, 0]
        whole, own = _interval(log_x[used[knot]] - log_x[knot], width, causal)
        step = np.exp((MOMENTS - 1) * width)
        for start, end in pairwise([*(first + n for n in _BANDS if first + n < len(knots)), len(knots)]):
            distance = log_x[max(start - DEGREE, knot)] - log_x[knot]
            alive = np.count_nonzero((MOMENTS.real - 1) * distance > _DEAD)
            beyond[start:end, alive:] = 0
            band = beyond[start:end, :alive]
            band *= step[:alive]
            block = band * _TURNED[:alive]
            if start == first:
                band[np.abs(band.real) < 1e-100] = 0  # subnormal numbers would slow every product
                block[np.abs(block.real) < 1e-100] = 0
                block[: DEGREE + 1] += own * _TURNED
            blocks.append((knot, slice(start, end), np.conj(block, out=block).view(float)))
        beyond[used[knot]] += whole
    return blocks


def check_knots(x: Floats) -> None:
    """Refuse knots on which the inversion would be wrong."""
    if x.ndim != 1 or len(x) <= DEGREE or not (x[0] > 0 and abs(x[-1] - 1) < 1e-9 and np.all(np.diff(x) > 0)):
        raise InputError(
            f"Evolution needs {DEGREE + 1} or more x knots that rise from above 0 to 1. Give such knots."
        )
    if np.diff(np.log(x)).min() < _SMALLEST_STEP:
        raise InputError(f"Two x knots are closer than {_SMALLEST_STEP:g} in ln x. Use fewer knots there.")


def invert(moments: Complexes, x: Floats, causal: bool = True) -> Floats:
    """Kernels `[..., x_out, x_in]` that act on x f at the knots `x`, from their values `[..., N]`.

    A `causal` kernel has no singularity right of the contour, so that each x is fed from higher x alone.
    """
    flat = np.ascontiguousarray(moments, complex).reshape(-1, len(MOMENTS))
    kernels = np.zeros((len(flat), len(x), len(x)))
    for knot, inputs, block in _weights(tuple(x), causal):
        np.matmul(flat.view(float)[:, : block.shape[1]], block.T, out=kernels[:, knot, inputs])
    constant = np.abs(flat - flat[:, :1]).max(axis=1) < 1e-12
    kernels[constant] = flat[constant, 0].real.round(12)[:, None, None] * np.eye(len(x))
    return kernels.reshape(*moments.shape[:-1], len(x), len(x))
