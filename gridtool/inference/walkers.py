"""New live points for dynesty, a whole queue at a time, so that the likelihood is only ever called on a batch."""

from collections.abc import Callable
from typing import Any

import numpy as np
from dynesty.internal_samplers import InternalSampler, SamplerReturn

from gridtool.common.arrays import Floats, Ints

_BRACKET = 6.0  # The first interval of a slice, in standard deviations of the live points.


def slice_walk(
    log_likelihood: Callable[[Floats], Floats],
    u: Floats,
    floor: float,
    root: Floats,
    steps: int,
    rng: np.random.Generator,
) -> tuple[Floats, Floats, Ints]:
    """Walk from each of `u[walker, direction]`, evenly over the part of the unit cube that is above `floor`.

    Each step is Neal's slice sampling with shrinkage, on a random line drawn through `root[direction, unit]`.
    No walker waits for another. Returns their ends, the log likelihood there, and how many points each has tried.
    """
    u, found = u.copy(), np.empty(len(u))
    left, tried, fresh = np.full(len(u), steps), np.zeros(len(u), int), np.arange(len(u))
    lines, low, high = np.empty_like(u), np.empty(len(u)), np.empty(len(u))
    while len(rows := np.flatnonzero(left)):
        unit = rng.standard_normal((len(fresh), u.shape[1]))
        lines[fresh] = _BRACKET * (unit / np.linalg.norm(unit, axis=1, keepdims=True)) @ root.T
        high[fresh] = rng.random(len(fresh))
        low[fresh] = high[fresh] - 1
        t = rng.uniform(low[rows], high[rows])
        trial, value = u[rows] + t[:, None] * lines[rows], np.full(len(rows), -np.inf)
        if (inside := ((trial > 0) & (trial < 1)).all(axis=1)).any():
            value[inside] = log_likelihood(trial[inside])
        # A bracket that has shrunk to nothing is at a start that only rounding had put above the floor.
        accepted = (value > floor) | (high[rows] - low[rows] < 1e-14)
        low[rows], high[rows] = np.where(t < 0, t, low[rows]), np.where(t < 0, high[rows], t)
        fresh = rows[accepted]
        u[fresh], found[fresh] = trial[accepted], value[accepted]
        left[fresh] -= 1
        tried[rows] += 1
    return u, found, tried


def walkers(
    log_likelihood: Callable[[Floats], Floats], steps: int, rng: np.random.Generator, memory: list[Floats]
) -> InternalSampler:
    """For each queue, `memory` gets the correlations `[direction]` between the walkers' starts and ends."""

    class Walkers(InternalSampler):  # A closure, because dynesty would copy attributes.
        def prepare_sampler(
            self, *, loglstar: float, points: list[Floats], nested_sampler: Any, **_: Any
        ) -> list[SamplerReturn]:
            values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(nested_sampler.live_u.T)))
            starts, root = np.array(points), vectors * np.sqrt(values.clip(0))
            ends, found, tried = slice_walk(log_likelihood, starts, loglstar, root, steps, rng)
            before, after = ((each - each.mean(axis=0)) / each.std(axis=0) for each in (starts, ends))
            memory.append(np.mean(before * after, axis=0))
            return [
                SamplerReturn(u, u, value, int(calls), [], None, None)
                for u, value, calls in zip(ends, found, tried, strict=True)
            ]

        @staticmethod
        def sample(finished: SamplerReturn) -> SamplerReturn:
            return finished

    return Walkers()
