"""Which trained replicas enter the set, by the criteria of NNPDF4.0."""

from collections.abc import Mapping

import numpy as np

from gridtool.common.arrays import Bools, Floats
from gridtool.common.errors import InputError

SIGMAS = 4.0
INTEGRABILITY_LIMIT = 0.5

INTEGRABLE = ("v", "v3", "v8", "t3", "t8")
INTEGRABILITY_X = np.array([1e-9, 1e-8, 1e-7])
SMOOTH = ("sng", "g", "v", "v3", "v8")
ARC_X = np.concatenate([np.geomspace(1e-6, 0.01, 100, endpoint=False), np.linspace(0.01, 1, 300)])


class HopelessFit(InputError):
    """So many replicas are vetoed that the settings are at fault."""


def arc_lengths(xf: Floats) -> Floats:
    """The length of the curve x (x f) against x, from `xf[..., ARC_X]`.

    >>> float(arc_lengths(np.ones_like(ARC_X)).round(4))
    1.4142
    """
    return np.hypot(np.diff(ARC_X), np.diff(ARC_X * xf)).sum(axis=-1)


def veto(converged: Bools, small_x: Mapping[str, Floats], spread: Mapping[str, Floats]) -> list[str]:
    """For each replica, why it is vetoed, or "" if it is kept.

    `converged[replica]` says whether any epoch passed. `small_x[flavour][replica]` is the sum of |x f| over
    `INTEGRABILITY_X`. A figure in `spread` vetoes those over `SIGMAS` standard deviations above the mean of the
    replicas that are still kept, until no more go.
    """
    reasons = np.where(converged, "", "no passing epoch").astype(object)

    def strike(passes: Bools, reason: str) -> None:
        reasons[(reasons == "") & ~passes] = reason

    for name, values in small_x.items():
        strike(values <= INTEGRABILITY_LIMIT, f"integrability of {name}")
    for name, values in spread.items():
        strike(np.isfinite(values), name)
    while (kept := reasons == "").any():
        for name, values in spread.items():
            strike(values - values[kept].mean() <= SIGMAS * values[kept].std(), name)
        if np.array_equal(kept, reasons == ""):
            break
    return list(reasons)
