"""Whether PDFs pass the tests of positivity and integrability that a fit puts to its replicas."""

from functools import partial

import numpy as np

from gridtool.evolution import EVOLUTION_BASIS, TheoryCard
from gridtool.fit.vetoes import INTEGRABILITY_LIMIT, INTEGRABILITY_X, INTEGRABLE
from gridtool.lha import PDFSet
from gridtool.likelihood import Likelihood, initial_values, predict

Failures = tuple[tuple[str, ...], ...]
"""For each member, the names of what it fails."""


def _failures(names: list[str], passes: np.ndarray) -> Failures:
    return tuple(tuple(name for name, good in zip(names, row, strict=True) if not good) for row in passes.T)


def positivity_failures(likelihood: Likelihood, pdf: PDFSet, threshold: float) -> Failures | None:
    """The positivity sets whose negative values, times `maxlambda`, add up to `threshold`; None if there are none."""
    sets = likelihood.positivity
    if not sets:
        return None
    values = predict([each.observable for each in sets], partial(initial_values, pdf, likelihood.theory.card))
    parts = np.hsplit(values, np.cumsum([each.observable.points for each in sets])[:-1])
    penalties = [-each.maxlambda * own.clip(max=0).sum(axis=1) for each, own in zip(sets, parts, strict=True)]
    return _failures([each.name for each in sets], np.array(penalties) < threshold)


def integrability_failures(card: TheoryCard, pdf: PDFSet) -> Failures | None:
    """The flavours that a fit's veto would find too large at small x; None if the knots do not reach there."""
    if pdf.blocks[0].x[0] > INTEGRABILITY_X[0] * (1 + 1e-6):
        return None
    names = [name.upper() for name in INTEGRABLE]
    xf = initial_values(pdf, card, INTEGRABILITY_X)[:, [*map(EVOLUTION_BASIS.index, names)]]
    return _failures(names, np.abs(xf).sum(axis=-1).T <= INTEGRABILITY_LIMIT)
