"""One PDF against the central data: its predictions, and its experimental and t0 chi2."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from gridtool.common.arrays import Floats
from gridtool.common.notebook import html_table, text_table
from gridtool.lha import PDFSet, as_set
from gridtool.likelihood.initial import theory_differences
from gridtool.likelihood.model import Likelihood
from gridtool.likelihood.observables import nodes

_TITLE, _HEADER = "chi2 per point to the central data", ("dataset", "points", "experimental", "t0")


@dataclass(frozen=True, eq=False)
class Chi2:
    """chi2 to the central data, not divided by `points`, of `predictions[point]` after cuts."""

    points: int
    chi2_exp: float
    chi2_t0: float
    predictions: Floats = field(repr=False)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The chi2 of all data together, and of each dataset alone. `notes` are what its reader should know."""

    total: Chi2
    datasets: dict[str, Chi2]
    notes: tuple[str, ...]

    def _rows(self) -> list[tuple[str, ...]]:
        return [
            (name, str(c.points), f"{c.chi2_exp / c.points:.3f}", f"{c.chi2_t0 / c.points:.3f}")
            for name, c in (*self.datasets.items(), ("total", self.total))
        ]

    def __repr__(self) -> str:
        return "\n".join([_TITLE, text_table([_HEADER, *self._rows()]), *self.notes])

    def _repr_html_(self) -> str:
        return html_table(_TITLE, _HEADER, self._rows(), self.notes)


def compare(
    likelihood: Likelihood, pdf: PDFSet | str | Path, t0: PDFSet | str | Path | None = None
) -> Comparison:
    """The chi2 of the first member that `pdf` holds. t0 is the first member of `t0`, or else of `pdf`."""
    pdf = as_set(pdf, [0])
    predictions = likelihood.predict(pdf)[0]
    likelihood.check_finite(predictions, pdf.name)
    reference = predictions if t0 is None else likelihood.predict(as_set(t0, [0]))[0]
    residuals = predictions - likelihood.data
    covariances = likelihood.covariance(), likelihood.covariance(reference)
    experimental, with_t0 = (covariance.chi2_by_dataset(residuals) for covariance in covariances)
    datasets = {
        d.name: Chi2(d.points, float(experimental[d.name]), float(with_t0[d.name]), predictions[d.slice])
        for d in likelihood.datasets
    }
    total_exp, total_t0 = (float(covariance.chi2(residuals)) for covariance in covariances)
    total = Chi2(likelihood.points, total_exp, total_t0, predictions)
    return Comparison(total, datasets, set_notes(likelihood, pdf))


def set_notes(likelihood: Likelihood, pdf: PDFSet) -> tuple[str, ...]:
    """Sentences on where a set disagrees with the likelihood's theory, or ends before its tables do."""
    card = likelihood.theory.card
    notes = []
    if differences := theory_differences(pdf, card):
        notes.append(
            f"{pdf.name} was made with another theory: {'; '.join(differences)}. The tables take it at "
            f"Q0 = {card.q0:g} GeV and evolve it their own way, so these are not its own predictions."
        )
    lowest = pdf.blocks[0].x[0]
    beyond = [o.name for o in likelihood.observables if np.min(nodes([o])) < lowest * (1 - 1e-6)]
    if beyond:
        notes.append(f"{pdf.name} is extrapolated below x = {lowest:g} for {', '.join(beyond)}.")
    return tuple(notes)
