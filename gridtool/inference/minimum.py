"""Least squares inside the priors' box, for a batch of datasets at once, by Levenberg and Marquardt's method."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gridtool.common.arrays import Bools, Floats
from gridtool.common.errors import InputError
from gridtool.inference.health import PRIOR_CURVATURE, flat_directions

if TYPE_CHECKING:
    from gridtool.inference.model import Model

STEPS = 1000
_LAST_GAIN = 1e-6  # A descent ends when its next step promises less chi2 than this.
_CONVERGED = 1e-2  # It has converged if an undamped step would promise less than this: a tenth of a sigma.
_LEAST_DAMPING = 1e-3
# Another minimum matters if it is less than this above the best in chi2, and over 3 sigma from it.
_RIVAL = 9.0


class Descents(NamedTuple):
    """Where each descent ended, `points[row, parameter]`, with J^T J there as `curvature`."""

    points: Floats
    chi2: Floats
    curvature: Floats
    converged: Bools
    steps: Floats


@dataclass(frozen=True, eq=False)
class Minimum:
    """The best `point[parameter]` for `data[point]`, and what is wrong with it for every method.

    `covariance` is the inverse of J^T J plus the curvature of a Gaussian as wide as the priors, so it always exists.
    """

    data: Floats
    point: Floats
    chi2: float
    covariance: Floats
    problems: tuple[str, ...]


def _solve(matrix: Floats, gradient: Floats, held: Bools, moves: Floats) -> Floats:
    """The Newton step of the free parameters, while those that are `held` make their `moves`."""
    system = np.where(held[:, :, None], np.eye(held.shape[1]), matrix)
    return np.linalg.solve(system, np.where(held, moves, -gradient)[..., None])[..., 0]


def _step(u: Floats, gradient: Floats, curvature: Floats, damping: Floats) -> tuple[Floats, Floats, Floats]:
    """The next point in the unit cube, the fall in chi2 that it promises, and the fall if no wall were in the way."""
    rounding = 1e-15 * np.einsum("rii->r", curvature)
    matrix = curvature + (damping + rounding)[:, None, None] * np.eye(u.shape[1])
    held = np.where(gradient > 0, u <= 0, u >= 1)
    step = _solve(matrix, gradient, held, np.zeros_like(u))
    unhindered = -np.einsum("ri,ri->r", gradient, step)
    for _ in range(2):  # A parameter that meets a wall stays there, and the others make up for it.
        outside = (u + step < -1e-12) | (u + step > 1 + 1e-12)
        if len(rows := np.flatnonzero(outside.any(axis=1))):
            held |= outside
            moves = (u[rows] + step[rows]).clip(0, 1) - u[rows]
            step[rows] = _solve(matrix[rows], gradient[rows], held[rows], moves)
    moved = np.where(u + step < 1e-12, 0, np.where(u + step > 1 - 1e-12, 1, u + step))
    step = moved - u
    promised = -np.einsum("ri,ri->r", 2 * gradient + np.einsum("rij,rj->ri", curvature, step), step)
    return moved, promised, unhindered


def minimise(
    model: "Model", starts: Floats, data: Floats, weights: Floats | None = None, steps: int = STEPS
) -> Descents:
    """Descend from `starts[row, parameter]` on the chi2 to `data[row, point]`, with `weights[row, point]`."""
    lower, widths = model.bounds[:, 0], model.widths

    def evaluate(u: Floats, rows: np.ndarray) -> tuple[Floats, Floats, Floats]:
        counted = np.ones(data.shape[1]) if weights is None else weights[rows]
        chi2, gradient, curvature = model.derivatives.normal(lower + widths * u, data[rows], counted)
        good = np.isfinite(chi2) & (np.einsum("rii->r", curvature) < 1e200)
        chi2[~good], gradient[~good], curvature[~good] = np.inf, 0, 0
        return chi2, gradient * widths, curvature * np.outer(widths, widths)

    u, rows = ((starts - lower) / widths).clip(0, 1), np.arange(len(starts))
    chi2, gradient, curvature = evaluate(u, rows)
    damping, growth, taken = np.ones(len(u)), np.full(len(u), 2.0), np.zeros(len(u))
    for _ in range(steps):
        moved, promised, unhindered = _step(u[rows], gradient[rows], curvature[rows], damping[rows])
        going = unhindered > _LAST_GAIN
        if not going.any():
            break
        rows, moved, promised = rows[going], moved[going], promised[going]
        there = evaluate(moved, rows)
        gain = chi2[rows] - there[0]
        better, share = gain > 0, (gain / np.maximum(promised, 1e-100)).clip(0, 1)
        for array, new in zip((u, chi2, gradient, curvature), (moved, *there), strict=True):
            array[rows[better]] = new[better]
        # Nielsen's rule.
        factor = np.where(better, np.maximum(1 / 3, 1 - (2 * share - 1) ** 3), growth[rows])
        damping[rows] = np.maximum(damping[rows] * factor, _LEAST_DAMPING)
        growth[rows] = np.where(better, 2, 2 * growth[rows])
        taken[rows] += 1
    left = _step(u, gradient, curvature, np.full(len(u), PRIOR_CURVATURE))[2]
    converged = (left < _CONVERGED) & np.isfinite(chi2)
    return Descents(lower + widths * u, chi2, curvature / np.outer(widths, widths), converged, taken)


def _rivals(found: Descents, best: int, rows: slice) -> list[str]:
    """A fault if one of the descents in `rows` shows a second mode: every method works around the `best` alone."""
    apart, above = found.points[rows] - found.points[best], found.chi2[rows] - found.chi2[best]
    far = np.einsum("ri,ij,rj->r", apart, found.curvature[best], apart) > _RIVAL
    above = np.where(far & found.converged[rows], above, np.inf)
    if above.min() >= _RIVAL:
        return []
    place = ", ".join(f"{value:.4g}" for value in found.points[rows][above.argmin()])
    return [
        f"There is a second minimum at ({place}), only {above.min():.2g} above the best in chi2, and the band may "
        "leave it out. Narrow the priors to one of the two, or fix a parameter."
    ]


def minima(model: "Model", data: Floats) -> list[Minimum]:
    """The lowest minimum that the model's starting points lead to, for each of `data[dataset, point]`."""
    starts = np.atleast_2d(model.bounds.mean(axis=1) if model.starts is None else model.starts)
    found = minimise(model, np.tile(starts, (len(data), 1)), data.repeat(len(starts), axis=0))
    if np.isinf(lowest := found.chi2.reshape(len(data), -1)).all(axis=1).any():
        raise InputError(
            "The chi2 or its derivative is not finite at any starting point. "
            "Check the model's function, or give other starting points."
        )
    best = lowest.argmin(axis=1) + len(starts) * np.arange(len(data))
    scale = np.outer(model.widths, model.widths)
    values, vectors = np.linalg.eigh(found.curvature[best] * scale)
    covariances = scale * (vectors / (values.clip(0) + PRIOR_CURVATURE)[:, None] @ vectors.mT)
    lost = (
        f"The minimiser has not converged in {STEPS} steps. Give a starting point nearer to the best fit, "
        "or use fewer parameters."
    )
    return [
        Minimum(
            data[k],
            found.points[row],
            float(found.chi2[row]),
            covariances[k],
            (
                *[lost] * (not found.converged[row]),
                *flat_directions(model.names, values[k], vectors[k]),
                *_rivals(found, row, slice(k * len(starts), (k + 1) * len(starts))),
            ),
        )
        for k, row in enumerate(best)
    ]
