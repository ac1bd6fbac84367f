"""Phase space from the unit cube, with every cut solved for the limits of a variable.

No point is rejected, so the integrand is continuous, and a real emission tends smoothly to its counterterm.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gridtool.common.arrays import Floats
from gridtool.processes.lhc.card import Bin, GridCard


@dataclass(frozen=True)
class Emission:
    """p1 + p2 -> boson + k, with z = M^2 / s, (p1 - k)^2 = -s zbar v and (p2 - k)^2 = -s zbar vbar.

    zbar = 1 - z and vbar = 1 - v are kept apart, since they can be far below the rounding of 1.
    """

    mass: Floats
    z: Floats
    zbar: Floats
    v: Floats
    vbar: Floats

    @cached_property
    def qt(self) -> Floats:
        """The boson's transverse momentum."""
        return self.mass * self.zbar * np.sqrt(self.v * self.vbar / self.z)

    @cached_property
    def incoming(self) -> tuple[Floats, Floats]:
        """Twice the energy of p1 and of p2, in the frame in which the boson has no rapidity."""
        mt = np.hypot(self.mass, self.qt)
        return mt / (self.z + self.zbar * self.v), mt / (self.z + self.zbar * self.vbar)


class Decay(NamedTuple):
    """E + pz and E - pz as `[lepton, point]`, fermion first, in the frame in which the boson has no rapidity.

    `weight[point]` is the fraction of the solid angle that passes the transverse cuts.
    """

    plus: Floats
    minus: Floats
    weight: Floats


def decay(card: GridCard, mass: Floats, qt: Floats, polar: Floats, azimuth: Floats) -> Decay:
    """Two leptons that pass the transverse cuts, from two numbers in (0, 1) for their Collins-Soper angles.

    Their transverse momenta are (qt +- mt sin(theta) cos(phi), +- mass sin(theta) sin(phi)) / 2. At a given phi,
    the cuts put a floor under sin(theta), and the softer lepton's cut may take one interval out of the rest.
    """
    cuts, mt = card.cuts, np.hypot(mass, qt)
    cos_phi = np.cos(np.pi * azimuth)
    along, across = (mt * cos_phi) ** 2, mass**2 * (1 - cos_phi**2)
    fermion = cuts.missing_pt if card.process == "W+" else cuts.lepton_pt
    antifermion = cuts.missing_pt if card.process == "W-" else cuts.lepton_pt
    harder = np.maximum(np.where(cos_phi > 0, fermion, antifermion), cuts.leading_lepton_pt)
    softer = np.where(cos_phi > 0, antifermion, fermion)

    centre = qt * np.sqrt(along) / (along + across)

    def reach(cut: Floats) -> Floats:
        return np.sqrt(np.maximum(centre**2 + (4 * cut**2 - qt**2) / (along + across), 0))

    floor = np.maximum(reach(harder) - centre, 0)
    if least := cuts.transverse_mass:
        floor = np.maximum(floor, (along / (least**2 + qt**2) + across / least**2) ** -0.5)
    gap = reach(softer)
    sines = np.minimum(np.maximum([centre + gap, centre - gap, floor], floor), 1)
    gap_start, gap_end, end = np.sqrt(1 - sines**2)

    weight = end - (gap_end - gap_start)
    cosine = np.abs(2 * polar - 1) * weight
    cosine += (cosine > gap_start) * (gap_end - gap_start)
    sign = np.array([[1.0], [-1.0]])
    energy = (mt + sign * qt * np.sqrt(np.maximum(1 - cosine**2, 0)) * cos_phi) / 2
    pz = sign * np.copysign(cosine, polar - 0.5) * mass / 2
    return Decay(np.maximum(energy + pz, 1e-100), np.maximum(energy - pz, 1e-100), weight)


def rapidity(
    card: GridCard, bin_: Bin, mass: Floats, leptons: Decay | None, uniform: Floats
) -> tuple[Floats, Floats]:
    """The boson's rapidity within the bin and the cuts, and its Jacobian, from a number in (0, 1).

    A lepton's pseudorapidity is the boson's rapidity plus an offset, so each cut is a range of rapidities.
    """
    which, uniform = np.divmod(uniform * len(bin_.ranges), 1)
    limit = np.log(card.energy / mass)
    own = np.array(bin_.ranges)[which.astype(int)].T
    ranges = [(-limit, limit), card.cuts.rapidity or (-np.inf, np.inf)]
    if leptons is not None:
        charged = {"Z": [0, 1], "W+": [1], "W-": [0]}[card.process]
        offsets = np.log(leptons.plus[charged] / leptons.minus[charged]) / 2
        if eta := card.cuts.lepton_eta:
            ranges.append((eta[0] - offsets.min(axis=0), eta[1] - offsets.max(axis=0)))
        if bin_.in_eta:
            own = own - offsets[0]
    low, high = own
    for least, most in ranges:
        low, high = np.maximum(low, least), np.minimum(high, most)
    width = np.maximum(high - low, 0)
    return np.minimum(low, limit) + uniform * width, width * len(bin_.ranges)
