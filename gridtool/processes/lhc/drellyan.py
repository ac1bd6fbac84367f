"""Lepton pairs through a Z and a photon, or through a W, with real couplings and fixed widths."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from gridtool.common.arrays import Floats
from gridtool.processes.lhc.card import Bin, GridCard
from gridtool.processes.lhc.kinematics import Decay, Emission
from gridtool.processes.lhc.partons import (
    CF,
    GLUON,
    GLUON_TO_QUARK,
    PICOBARN,
    QUARK_TO_QUARK,
    TR,
    Channel,
)

# The quark and antiquark that annihilate, in groups with the same couplings.
_FAMILIES = {
    "Z": (((2, -2), (4, -4)), ((1, -1), (3, -3), (5, -5))),
    "W+": (((2, -1), (4, -3)),),
    "W-": (((1, -2), (3, -4)),),
}
_CHARGE_AND_ISOSPIN = ((2 / 3, 0.5), (-1 / 3, -0.5))
_MASS_CELLS = 4096

# For each channel of a family: which of p1, p2 and k is at the quark's end of the line, and which at the other.
_QUARK_END, _ANTIQUARK_END = [0, 1, 0, 2, 2, 1], [1, 0, 2, 0, 1, 2]
_QUARK_BEAM = [0, 1, 0, 1, 0, 1]


def _channels(family: Sequence[tuple[int, int]]) -> list[Channel]:
    quarks, antiquarks = zip(*family, strict=True)
    gluons = [GLUON] * len(family)
    both, first, second = (QUARK_TO_QUARK,) * 2, (GLUON_TO_QUARK, None), (None, GLUON_TO_QUARK)
    beams = [
        (quarks, antiquarks, both),
        (antiquarks, quarks, both),
        (quarks, gluons, second),
        (antiquarks, gluons, second),
        (gluons, antiquarks, first),
        (gluons, quarks, first),
    ]
    return [Channel(tuple(zip(one, two, strict=True)), (ways[0], ways[1])) for one, two, ways in beams]


class DrellYan:
    """A `Process`, with one family of massless leptons and a diagonal CKM matrix."""

    power, electroweak_power, virtual, decays = 0, 2, CF * (2 * np.pi**2 / 3 - 8), True

    def __init__(self, card: GridCard) -> None:
        self.channels: Sequence[Channel] = [
            channel for family in _FAMILIES[card.process] for channel in _channels(family)
        ]
        self._card = card
        self._mass_map = cache(self._mass_cells)

    def _couplings(self, mass: Floats) -> Floats:
        """The Born cross section as `[family, helicities, point]`: quark's and lepton's alike, then opposite."""
        given, s = self._card.parameters, mass**2
        sin2 = 1 - (given.mw / given.mz) ** 2
        alpha = np.sqrt(2) * given.gf * given.mw**2 * sin2 / np.pi
        photon = PICOBARN * np.pi * alpha**2 / (9 * s)
        if self._card.process != "Z":
            left = (s / (2 * sin2)) ** 2 / ((s - given.mw**2) ** 2 + (given.mw * given.w_width) ** 2)
            return photon * np.array([[left, 0 * left]])
        z = s / (s - given.mz**2 + 1j * given.mz * given.z_width) / (sin2 * (1 - sin2))
        squares = []
        for charge, isospin in _CHARGE_AND_ISOSPIN:
            chiral = np.outer([isospin - charge * sin2, -charge * sin2], [sin2 - 0.5, sin2])
            (ll, lr), (rl, rr) = np.abs(chiral[..., None] * z - charge) ** 2
            squares.append([ll + rr, lr + rl])
        return photon * np.array(squares)

    def _mass_cells(self, least: float, most: float) -> tuple[Floats, Floats]:
        """Edges in ln M, and the share of points below each: mostly as the cross section falls, partly even."""
        edges = np.linspace(np.log(least), np.log(most), _MASS_CELLS + 1)
        mass = np.exp((edges[1:] + edges[:-1]) / 2)
        density = self._couplings(mass).sum(axis=(0, 1)) * (1 - mass / self._card.energy) ** 8
        share = np.cumsum(0.9 * density / density.sum() + 0.1 / _MASS_CELLS)
        return edges, np.concatenate([[0], share / share[-1]])

    def masses(self, bin_: Bin, uniform: Floats) -> tuple[Floats, Floats]:
        edges, below = self._mass_map(*bin_.mass)
        slopes = np.diff(edges) / np.diff(below)
        cell = np.searchsorted(below, uniform) - 1
        return np.exp(edges[cell] + (uniform - below[cell]) * slopes[cell]), 2 * slopes[cell]

    def _with_couplings(self, mass: Floats, alike: Floats, opposite: Floats) -> Floats:
        couplings = self._couplings(mass)
        return (couplings[:, :1] * alike + couplings[:, 1:] * opposite).reshape(-1, len(mass))

    def born(self, mass: Floats, leptons: Decay | None) -> Floats:
        assert leptons is not None
        forward_backward = 3 * (np.array([leptons.plus[0], leptons.minus[0]]) / mass) ** 2
        return self._with_couplings(mass, forward_backward[_QUARK_BEAM], forward_backward[::-1][_QUARK_BEAM])

    def real(self, emission: Emission, leptons: Decay | None) -> Floats:
        """For like helicities, the square is (quark . antilepton)^2 + (antiquark . lepton)^2 over two propagators."""
        assert leptons is not None
        s = emission.mass**2 / emission.z
        first, second = emission.incoming[0] * leptons.minus / s, emission.incoming[1] * leptons.plus / s
        squares = 3 * np.array([first, second, first + second - emission.z]) ** 2
        quark, antiquark = squares[_QUARK_END], squares[_ANTIQUARK_END]
        v, vbar = emission.v, emission.vbar
        poles = np.repeat([CF / (emission.zbar * v * vbar), TR / vbar, TR / v], 2, axis=0)
        return self._with_couplings(
            emission.mass, poles * (quark[:, 1] + antiquark[:, 0]), poles * (quark[:, 0] + antiquark[:, 1])
        )
