"""Symmetric eigenvectors from replicas, or fewer from a Hessian set (mc2hessian, and SMPDF for cross sections)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gridtool.common.arrays import Floats
from gridtool.common.errors import InputError
from gridtool.ensembles.accuracy import Moments, judge, require_spread
from gridtool.ensembles.gaussianity import non_gaussian
from gridtool.ensembles.linear import core_blocks, identity, recombined
from gridtool.ensembles.points import Points
from gridtool.ensembles.result import Figures, Result
from gridtool.lha import ONE_SIGMA, PDFSet

Observables = Callable[[PDFSet], Floats]
"""A set's cross sections, or any other numbers, as `[member, bin]`."""

LARGE_X = 0.1
_SHARE = 0.95
_OUTSIDE_CORE = 0.55
"""The weight of the points outside the core region. Each point is first divided by its width."""
_ROUNDING = 5e-9
"""The most by which nine digits change a number."""


def _principal(deviations: Floats, noise: float) -> Floats:
    """Orthonormal `directions[k, direction]` in falling order of variance, without those that are only noise."""
    directions, sizes, _ = np.linalg.svd(
        np.transpose(np.linalg.qr(deviations.T, mode="r")), full_matrices=False
    )
    return directions.T[sizes > noise]


def _weighted(moments: Moments, weights: Floats) -> tuple[Floats, float]:
    """The deviations in units of the width, times `weights[point]`, and a bound on the rounding in them."""
    scale = (weights / np.maximum(moments.width, 1e-300))[moments.varies]
    largest = (np.abs(moments.centre) + moments.width)[moments.varies]
    return moments.deviations[:, moments.varies] * scale, _ROUNDING * float(np.linalg.norm(largest * scale))


def _losses(directions: Floats, moments: Moments) -> Floats:
    """`loss[k, point]`: the share of each varying point's width that the first k + 1 directions miss."""
    kept = np.cumsum((directions @ moments.deviations[:, moments.varies]) ** 2, axis=0)
    return 1 - np.sqrt(kept) / moments.width[moments.varies]


def _fewest(enough: np.ndarray) -> int:
    return int(enough.argmax()) + 1 if enough.any() else len(enough)


def _built(pdf: PDFSet, directions: Floats, positive: bool) -> PDFSet:
    """The symmetric Hessian set along these `directions[k, direction]`."""
    errors, members = pdf.errors, identity(pdf)
    # LHAPDF reads the variations at the set's level, so with those the level must stay.
    level = errors.level if errors.envelopes else ONE_SIGMA
    steps = errors.scale(level) * directions @ errors.deviations(members)
    centre = errors.central(members)
    if positive or pdf.metadata.force_positive:
        steps *= _safer_signs(pdf, centre, steps)[:, None]
    how = f"{len(steps)} symmetric eigenvectors of {pdf.name}" + ", never negative" * positive
    keys = {"ErrorType": "symmhessian", "ErrorConfLevel": round(level, 6)}
    made = recombined(pdf, np.vstack([centre, centre + steps]), how, keys)
    return _never_negative(made) if positive else made


def _safer_signs(pdf: PDFSet, centre: Floats, steps: Floats) -> Floats:
    """For each of `steps[k, member]`, the sign with which less of the width lies below zero."""
    values = Points.for_tuning(pdf).values(pdf)
    moments, core = Moments.of(pdf, values), values[: len(centre)]
    middle, shifts = (
        weights @ core[:, moments.varies] / moments.width[moments.varies] for weights in (centre, steps)
    )
    up, down = ((np.maximum(sign * shifts, -middle.clip(0)) ** 2).sum(axis=1) for sign in (1, -1))
    return np.where(up >= down, 1.0, -1.0)


def _never_negative(pdf: PDFSet) -> PDFSet:
    """Zero for negative values at large x; and `ForcePositive`, since a cubic can dip between such knots."""
    blocks, *others = (
        [replace(b, xf=np.maximum(b.xf, np.where(b.x >= LARGE_X, 0, -np.inf)[:, None])) for b in grid]
        for grid in pdf.grids
    )
    metadata = pdf.metadata.updated({"ForcePositive": max(pdf.metadata.force_positive, 1)})
    keys = [{key: value for key, value in own.items() if key != "ForcePositive"} for own in pdf.member_keys]
    return PDFSet(pdf.name, metadata, blocks, keys, others)


def _require_count(pdf: PDFSet, count: int, most: int) -> None:
    if not 1 <= count <= most:
        errors = pdf.errors
        members = "replicas" if errors.kind == "replicas" else "error members"
        raise InputError(
            f"{pdf.name} cannot give {count} eigenvectors: its {errors.core} {members} vary in {most} "
            f"independent directions. Ask for 1 to {most}."
        )


def _for_observables(
    pdf: PDFSet,
    observables: Observables,
    principal: Floats,
    count: int | None,
    tolerance: float,
    positive: bool,
) -> tuple[PDFSet, Floats]:
    """The set whose first directions keep the observables, and by how much it misses each one's width."""
    wanted = Moments.of(pdf, observables(pdf))
    wanted = Moments(
        *(a / np.maximum(np.abs(wanted.centre), 1e-300) for a in (wanted.centre, wanted.deviations))
    )
    require_spread(f"The cross sections of {pdf.name}", wanted)
    deviations, noise = _weighted(wanted, np.ones(len(wanted.centre)))
    own = _principal(principal @ deviations, noise) @ principal
    enough = _fewest(_losses(own, wanted).max(axis=1) <= tolerance)
    ordered = np.linalg.qr(np.vstack([own[:enough], principal]).T)[0].T[: len(principal)]
    width = Moments.of(pdf, observables(pdf)).width[wanted.varies]
    made = _built(pdf, ordered[: count or enough], positive)
    return made, np.abs(Moments.of(made, observables(made)).width[wanted.varies] / width - 1)


def hessian(
    pdf: PDFSet,
    eigenvectors: int | None = None,
    *,
    tolerance: float = 0.01,
    positive: bool = False,
    observables: Observables | None = None,
) -> Result:
    """A symmetric Hessian set with the centre and covariance of `pdf`, from the SVD of its deviations.

    Without `eigenvectors`, it has the fewest that keep 95% of the widths to `tolerance`; or, given
    `observables`, the fewest that keep each of those. With `positive`, no member is negative.
    """
    if not 0 < tolerance < 1:
        raise InputError(f"The tolerance is {tolerance:g}. Give a fraction between 0 and 1, such as 0.01.")
    core_blocks(pdf)
    points = Points.for_tuning(pdf)
    moments = Moments.of(pdf, points.values(pdf))
    require_spread(pdf.name, moments)
    principal = _principal(*_weighted(moments, np.where(points.core, 1, _OUTSIDE_CORE)))
    if eigenvectors is not None:
        _require_count(pdf, eigenvectors, len(principal))
    share, notes = non_gaussian(pdf)
    details: dict[str, object] = {"non_gaussian": share}
    extra = []
    if observables is None:
        fine, core = _losses(principal, moments) <= tolerance, points.core[moments.varies]
        enough = (fine.mean(axis=1) >= _SHARE) & (fine[:, core].sum(axis=1) >= _SHARE * core.sum())
        made = _built(pdf, principal[: eigenvectors or _fewest(enough)], positive)
    else:
        made, misses = _for_observables(pdf, observables, principal, eigenvectors, tolerance, positive)
        details["cross_section_widths"] = misses.tolist()
        row = [f"{len(misses)} bins", f"{np.median(misses):.2%}", f"{misses.max():.2%}"]
        extra = [Figures(("cross sections", "width: median", "worst"), [row])]
    if positive and not pdf.metadata.force_positive:
        notes.append(
            f"The set has ForcePositive: 1, so LHAPDF also gives zero for negative values below x = {LARGE_X}."
        )
    return Result(made, judge(made, [pdf]), notes, {"eigenvectors": made.errors.core, **details}, extra)
