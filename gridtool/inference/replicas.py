"""Data resampling: each replica is the best fit to the data plus a draw of their noise."""

from collections.abc import Sequence

import numpy as np

from gridtool.common.arrays import Bools, Floats
from gridtool.common.errors import InputError
from gridtool.inference.health import sample_problems
from gridtool.inference.minimum import STEPS, Minimum, minimise
from gridtool.inference.model import Model
from gridtool.inference.result import Result

_MOST_LOST = 0.01  # The share of replicas that may be left out for not converging.


def pseudodata(rng: np.random.Generator, data: Floats, replicas: int) -> Floats:
    """`[(dataset, replica), point]` from whitened `data[dataset, point]`."""
    if replicas < 2:
        raise InputError(f"A band needs at least 2 replicas, not {replicas}. Ask for more.")
    return data.repeat(replicas, axis=0) + rng.standard_normal((len(data) * replicas, data.shape[1]))


def training_masks(rng: np.random.Generator, fractions: Floats, points: int) -> Bools:
    """`[replica, point]`: a random share `fractions[replica]` of the points."""
    counts = np.round(fractions * points)
    if (bad := fractions[~((counts >= 1) & ((counts < points) | (fractions == 1)))]).size:
        raise InputError(
            f"A training fraction of {bad[0]:g} leaves one part of the {points} points empty. "
            "Give one well between 0 and 1."
        )
    return rng.permuted(np.tile(np.arange(points), (len(counts), 1)), axis=1) < counts[:, None]


def resampling(
    model: Model, *, replicas: int = 1000, seed: int = 1, fraction: float = 1.0, steps: int = STEPS
) -> Result:
    """Minimise all replicas to convergence, as one batch, from the best fit and in at most `steps` steps.

    With a `fraction` below 1, each replica is fitted to its own random part of the measurements.
    """
    return resampling_each(
        model, [model.minimum], replicas=replicas, seed=seed, fraction=fraction, steps=steps
    )[0]


def resampling_each(
    model: Model,
    minima: Sequence[Minimum],
    *,
    replicas: int = 1000,
    seed: int = 1,
    fraction: float = 1.0,
    steps: int = STEPS,
) -> list[Result]:
    """`resampling` for the dataset of each minimum, with all their replicas in one batch."""
    rng, rows = np.random.default_rng([seed, 1]), replicas * len(minima)
    data, weights = pseudodata(rng, np.array([minimum.data for minimum in minima]), replicas), None
    if fraction != 1:
        weights = training_masks(rng, np.full(rows, fraction), len(model.data)).astype(float)
    starts = np.repeat([minimum.point for minimum in minima], replicas, axis=0)
    found, results = minimise(model, starts, data, weights, steps), []
    for minimum, own in zip(minima, np.arange(rows).reshape(-1, replicas), strict=True):
        converged, problems = found.converged[own], []
        if (lost := int(np.sum(~converged))) > _MOST_LOST * replicas:
            problems.append(
                f"{lost} of {replicas} replicas have not converged in {steps} steps. "
                "Allow more steps, or use fewer parameters."
            )
        points = found.points[own if problems else own[converged]]
        diagnostics = {
            "chi2": minimum.chi2,
            "replicas": len(points),
            "unconverged": lost,
            "median_steps": float(np.median(found.steps[own])),
        }
        problems += sample_problems(model, minimum, points)
        results.append(Result("resampling", model.names, points, diagnostics, problems, len(points)))
    return results
