"""Products of two PDFs that stand in for LHC cross sections, whose errors pointwise widths do not settle."""

import numpy as np

from gridtool.common.arrays import Floats
from gridtool.ensembles.points import extent
from gridtool.lha import PDFSet

_MASSES = (30.0, 100.0, 300.0, 1000.0)
_SQRT_S = 14000.0
_RAPIDITIES = np.linspace(-2.2, 2.2, 9)
_PIDS = (21, 1, 2, 3, 4, 5, -1, -2, -3, -4, -5)
_CHANNELS = (
    [(21, 21)],
    [(quark, -quark) for quark in range(1, 6)],
    [(2, -1), (4, -3)],
    [(1, -2), (3, -4)],
)


def factors(pdf: PDFSet) -> Floats:
    """x f as `[member, mass, flavour, rapidity]`, at the x and Q of central production, within the set's range."""
    x_min, x_max, q_min, q_max = extent([pdf])
    x = np.outer(_MASSES, np.exp(_RAPIDITIES) / _SQRT_S).clip(x_min, x_max)
    return np.stack(
        [pdf.xf(*point, _PIDS)[..., 0] for point in zip(x, np.clip(_MASSES, q_min, q_max), strict=True)], 1
    )


def products(xf: Floats) -> Floats:
    """The gg, neutral and two charged q-qbar sums at each mass, as `[member, product]`, from `factors`."""
    by_pid = dict(zip(_PIDS, np.moveaxis(xf, 2, 0), strict=True))
    sums = [sum(np.vecdot(by_pid[a], by_pid[b][..., ::-1]) for a, b in pairs) for pairs in _CHANNELS]
    return np.hstack(sums)
