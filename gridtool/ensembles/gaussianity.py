"""Where a set is not Gaussian, so that symmetric eigenvectors or replicas cannot describe it."""

from statistics import NormalDist

import numpy as np

from gridtool.common.arrays import Floats
from gridtool.ensembles.accuracy import CORE, Moments
from gridtool.ensembles.estimators import CUTS, below_cuts, shape, standardised
from gridtool.ensembles.points import Points
from gridtool.lha import PDFSet

_FEW = 0.02
"""The share of points that may stand out without a note."""


def _excess(pdf: PDFSet, values: Floats) -> Floats:
    """Above 1 where `values[member, point]` are unlike a Gaussian by more than both chance and what matters."""
    errors = pdf.errors
    if errors.kind != "replicas":
        error = errors.uncertainty(values)
        return np.abs(error.core_plus - error.core_minus) / (error.core_plus + error.core_minus) / 0.2
    z, count = standardised(values[1 : errors.core + 1]), errors.core
    gaussian = np.array([NormalDist().cdf(cut) for cut in CUTS])
    distance = np.abs(below_cuts(z) - gaussian[:, None]).max(axis=0)
    return np.maximum(
        distance / max(0.05, 1.3 / np.sqrt(count)), np.abs(shape(z)[0]) / max(0.5, 4 * np.sqrt(6 / count))
    )


def non_gaussian(pdf: PDFSet) -> tuple[float, list[str]]:
    """The share of the judging points at which a set is not Gaussian, and a note that says where, if many are."""
    points = Points.for_judging(pdf)
    values = points.values(pdf)
    varies = Moments.of(pdf, values).varies
    excess = np.zeros(len(varies))
    excess[varies] = _excess(pdf, values[:, varies])
    share = np.count_nonzero(excess > 1) / max(int(varies.sum()), 1)
    if share <= _FEW:
        return share, []
    how = "skewed or long-tailed" if pdf.errors.kind == "replicas" else "over 1.5 times as wide on one side"
    in_core = np.count_nonzero(excess[points.core] > 1) / max(int(varies[points.core].sum()), 1)
    note = (
        f"{pdf.name} is not Gaussian at {share:.0%} of the points ({in_core:.0%} for {CORE}): it is {how}, most "
        f"of all for {points.describe(int(excess.argmax()))}. The new set keeps the width there, but not the shape."
    )
    if pdf.errors.kind == "hessian":
        error = pdf.uncertainty(values[:, points.core_among(varies)])
        larger = np.median((error.core_plus + error.core_minus) / 2 / error.core_symmetric) - 1
        note += (
            " That width is the symmetric one, from half the difference of each pair; the mean of the upper and "
            f"lower errors is {larger:.1%} larger in the median."
        )
    return share, [note]
