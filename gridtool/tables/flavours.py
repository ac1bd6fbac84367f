"""PineAPPL's parton codes, and the evolution basis of a limited number of flavours."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from gridtool.common.arrays import Bools, Floats
from gridtool.evolution import EVOLUTION_BASIS, PIDS, TO_EVOLUTION

_PHOTON = 22


def _code(name: str) -> int:
    """21 for g, 100 for Sigma, 200 for V, 100 + n for Tn and 200 + n for Vn."""
    if name == "g":
        return 21
    return (200 if name[0] == "V" else 100) + (int(name[1:]) if name[1:].isdecimal() else 0)


EVOLUTION_CODES = {name: _code(name) for name in EVOLUTION_BASIS}


def parton_content(code: int, in_evolution_basis: bool) -> Floats:
    """`[pid]`: what a parton code of PineAPPL's is made of. The photon counts as zero."""
    return _contents(in_evolution_basis)[code]


@cache
def _contents(in_evolution_basis: bool) -> dict[int, Floats]:
    contents: dict[int, Floats] = dict(zip(PIDS, np.eye(len(PIDS)), strict=True))
    contents |= {0: contents[21], _PHOTON: np.zeros(len(PIDS))}
    if in_evolution_basis:
        contents |= zip(EVOLUTION_CODES.values(), TO_EVOLUTION, strict=True)
    return contents


@dataclass(frozen=True, eq=False)
class Basis:
    """The 2 nf + 1 evolution flavours that are independent when the quarks above nf are zero.

    `from_pids[flavour, pid]` and `to_pids[pid, flavour]` are zero for those quarks.
    """

    names: tuple[str, ...]
    from_pids: Floats
    to_pids: Floats


@cache
def basis(nf: int) -> Basis:
    """The evolution basis of `nf` quarks.

    >>> len(basis(4).names)
    9
    """
    flavours: Bools = np.array([code == 21 or code % 100 < nf**2 for code in EVOLUTION_CODES.values()])
    active = np.array([pid == 21 or abs(pid) <= nf for pid in PIDS])
    from_pids = TO_EVOLUTION[flavours] * active
    to_pids = np.zeros(from_pids.T.shape)
    to_pids[active] = np.linalg.inv(from_pids[:, active])
    return Basis(tuple(np.array(EVOLUTION_BASIS)[flavours].tolist()), from_pids, to_pids)
