"""The published method: chi2 along each eigenvector, then random points in the few that matter most."""

import numpy as np

from gridtool.common.arrays import Floats, Ints
from gridtool.studies.hopscotch_scan.profiling import FLAT, minimise
from gridtool.studies.hopscotch_scan.quadratics import Quadratics
from gridtool.studies.hopscotch_scan.surface import Surface

STEPS = np.linspace(-4, 4, 33)
"""Where each eigenvector is scanned, in standard deviations."""

_ROOM = 3.0
"""The ellipsoid that is sampled has this many times the volume that a quadratic chi2 would allow."""
_LEAST_DRAWS = 1024
_ROUNDS = 50


def along_eigenvectors(surface: Surface) -> Floats:
    """chi2 as `[eigenvector, step]`, at the `STEPS` along each one alone."""
    z = np.eye(surface.size)[:, None] * STEPS[:, None]
    return surface(z.reshape(-1, surface.size)).reshape(surface.size, -1)


def leverage(surface: Surface, cross_sections: Quadratics) -> Floats:
    """`[eigenvector, 2]`: how far each alone moves the cross sections, while chi2 rises by 1 from its least."""
    centre = np.zeros(surface.size)
    rises = np.diag(surface.curvature(centre))
    return cross_sections.linearised(centre)[1].T / np.sqrt(rises.clip(FLAT))[:, None]


def ranked(shifts: Floats) -> Ints:
    """The eigenvectors by falling share of `shifts[eigenvector, 2]` squared. Both cross sections count alike."""
    return np.argsort(-(shifts**2 / (shifts**2).sum(axis=0)).sum(axis=1), kind="stable")


def sample(
    surface: Surface, axes: Floats, level: float, count: int, rng: np.random.Generator
) -> tuple[Floats, int]:
    """Up to `count` random `z[point, coordinate]` with chi2 at most `level`, and how many were drawn to get them.

    The draws are uniform in an ellipsoid about the minimum in the span of `axes[coordinate, direction]`.
    """
    least = minimise(surface, axes)
    kept, drawn, size = np.zeros((0, surface.size)), 0, least.frame.shape[1]
    for _ in range(_ROUNDS if least.chi2 < level else 0):
        if len(kept) >= count:
            break
        y = rng.standard_normal((max(_LEAST_DRAWS, 4 * count), size))
        radii = np.sqrt(level - least.chi2) * (_ROOM * rng.random(len(y))) ** (1 / size)
        z = least.z + (radii / np.linalg.norm(y, axis=1))[:, None] * y @ least.frame.T
        good = np.flatnonzero(surface(z) <= level)[: count - len(kept)]
        kept = np.vstack([kept, z[good]])
        drawn += int(good[-1]) + 1 if len(kept) == count else len(z)
    return kept, drawn
