"""Nested sampling with dynesty, for the evidence Z = integral of exp(-chi2 / 2) over the normalised priors.

Live points are drawn from a density q that is a few times as wide as the posterior, and the likelihood is multiplied
by prior / q. That leaves the evidence and the posterior as they are, and saves the long way in from the priors' box.
"""

from types import SimpleNamespace

import numpy as np
from scipy.special import logit

from gridtool.common.arrays import Floats
from gridtool.common.errors import InputError
from gridtool.inference.chains import LEAST_EFFECTIVE
from gridtool.inference.coordinates import Coordinates
from gridtool.inference.health import sample_problems
from gridtool.inference.model import Model
from gridtool.inference.result import Result

_LEFT_OVER = 0.05  # The run ends when the live points can add less than this to ln Z.
_MOST_MEMORY = 0.3  # The correlation that a walk's end may keep with its start.


def least_live(parameters: int) -> int:
    """The fewest live points that `nested` accepts."""
    return 4 * parameters + 20


def nested(
    model: Model,
    *,
    live: int = 500,
    samples: int = 4000,
    steps: int | None = None,
    seed: int = 1,
    spread: float = 1.5,
    guide: Result | None = None,
) -> Result:
    """`samples` equally weighted points, in random order, and the evidence, from `live` live points.

    A new live point takes `steps` slice steps: by default 5 for each parameter, and 5 more. q is logistic, of scale
    `spread`, in coordinates that are whitened at the minimum or by the `guide`.
    """
    import dynesty

    from gridtool.inference.walkers import walkers

    size = len(model.names)
    steps = 5 * size + 5 if steps is None else steps
    if live < least_live(size) or samples < 2 or steps < 1 or not 0 < spread < np.inf:
        raise InputError(
            f"Give nested at least {least_live(size)} live points, 2 samples and 1 step, and a positive spread."
        )
    coordinates, best = Coordinates.of(model, guide), model.minimum.chi2

    def log_likelihood(u: Floats) -> Floats:
        a, log_prior = coordinates.parameters(spread * logit(u))
        return (best - model.chi2(a)) / 2 + log_prior - np.log(u * (1 - u) / spread).sum(axis=1)

    rng = np.random.default_rng([seed, 3])
    memory: list[Floats] = []
    first = rng.random((live, size))
    sampler = dynesty.NestedSampler(
        lambda u: log_likelihood(u[None])[0],
        np.asarray,
        size,
        nlive=live,
        live_points=[first, first.copy(), log_likelihood(first)],
        bound="single",
        enlarge=2.0,
        update_interval=1e6,  # The walkers do not use the bound.
        sample=walkers(log_likelihood, steps, rng, memory),
        first_update={"min_ncall": 0, "min_eff": np.inf},
        pool=SimpleNamespace(map=map),
        queue_size=live // 2,
        rstate=rng,
    )
    sampler.run_nested(dlogz=_LEFT_OVER, print_progress=False, save_bounds=False)
    run = sampler.results
    weights = run.importance_weights()
    # Systematic resampling: each point is taken as often as its weight says, to within one.
    chosen = np.searchsorted(np.cumsum(weights), (rng.random() + np.arange(samples)) / samples)
    u = run.samples_u[rng.permutation(chosen.clip(max=len(weights) - 1))]
    points = coordinates.parameters(spread * logit(u))[0]
    effective, kept = float(1 / np.sum(weights**2)), float(np.mean(memory, axis=0).max())
    diagnostics = {
        "chi2": best,
        "log_evidence": float(run.logz[-1] - best / 2),
        "log_evidence_error": float(run.logzerr[-1]),
        "effective_samples": effective,
        "walk_memory": kept,
        "likelihood_calls": int(np.sum(run.ncall)),
    }
    problems = []
    if effective < LEAST_EFFECTIVE:
        problems.append(
            f"Nested sampling has {effective:.0f} effective samples, and should have {LEAST_EFFECTIVE}. "
            "Ask for more live points."
        )
    if not kept <= _MOST_MEMORY:
        problems.append(
            f"Nested sampling has not converged: a new live point keeps a correlation of {kept:.2f} with the one "
            f"that it started from, and should keep under {_MOST_MEMORY}. Ask for more than {steps} steps."
        )
    problems += sample_problems(model, model.minimum, points)
    # Repeated points count once.
    worth = samples**2 / np.sum(np.bincount(chosen) ** 2.0)
    return Result("nested", model.names, points, diagnostics, problems, float(worth))
