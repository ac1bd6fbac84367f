"""From a card to a grid's file."""

import logging
from dataclasses import dataclass
from pathlib import Path

from gridtool.common.errors import InputError
from gridtool.common.files import replacing
from gridtool.common.folders import claimed
from gridtool.common.progress import progress
from gridtool.processes.lhc.card import GridCard
from gridtool.processes.lhc.drellyan import DrellYan
from gridtool.processes.lhc.higgs import Higgs
from gridtool.processes.lhc.integration import Integral, integrate
from gridtool.processes.lhc.output import check_output, write
from gridtool.processes.lhc.partons import Process

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class MadeGrid:
    """A grid's file, with each bin's relative integration error and number of points."""

    path: Path
    card: GridCard
    errors: tuple[float, ...]
    points: tuple[int, ...]

    @property
    def converged(self) -> bool:
        """Whether every bin has the card's precision."""
        return max(self.errors) <= self.card.precision


def make_grid(card: GridCard, path: str | Path, *, force: bool = False) -> MadeGrid:
    """Calculate a card's cross section at NLO in QCD, on every core, and write it as a PineAPPL grid.

    With `force`, a grid that this function wrote before is replaced, once the new one is whole.
    """
    path = Path(path).expanduser()
    check_output(path, force)
    process: Process = Higgs(card) if card.process == "H" else DrellYan(card)
    bins, edges = card.each_bin(), card.bins.edges
    integrals: list[Integral] = []
    with claimed(path), replacing(path) as scratch, progress(f"Making {path.name}") as show:
        check_output(path, force)  # Another run may have made it meanwhile.
        scratch.touch()  # A folder that cannot be written is reported before the work.

        def report(error: float) -> None:
            show(len(integrals) / len(bins), f"bin {len(integrals) + 1} of {len(bins)} is at {error:.3%}")

        for number, bin_ in enumerate(bins):
            integrals.append(integral := integrate(card, process, bin_, number, report))
            name = f"The bin from {edges[number]:g} to {edges[number + 1]:g}"
            if not integral.weights.any():
                _log.warning("%s is empty: none of its points is within the cuts and the energy.", name)
            elif integral.error > card.precision:
                _log.warning(
                    "%s has reached only %.2g. Raise technical.most_points, or widen it.",
                    name,
                    integral.error,
                )
            if integral.negative:
                _log.warning("%s is negative at NLO. Widen it, or choose a scale nearer its mass.", name)
        if not any(each.weights.any() for each in integrals):
            raise InputError("Every bin is empty. Loosen the card's cuts, or move its bins inside them.")
        write(scratch, card, process, integrals)
    return MadeGrid(
        path, card, tuple(each.error for each in integrals), tuple(each.points for each in integrals)
    )
