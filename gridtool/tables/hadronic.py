"""Weights for two hadrons, written as a PineAPPL grid."""

import errno
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pineappl

from gridtool.common.arrays import Floats
from gridtool.tables.files import _panics_as
from gridtool.tables.stamp import versions

CARD_KEY = "gridtool_grid_card"
"""The metadata key of the card from which gridtool calculated a grid."""


class Layout(NamedTuple):
    """The beams' PDG codes, the orders, each channel's pairs of partons, and the bins' edges.

    An order is the powers of alpha_s, alpha, ln(xi_R^2) and ln(xi_F^2).
    """

    beams: Sequence[int]
    orders: Sequence[tuple[int, int, int, int]]
    channels: Sequence[Sequence[tuple[int, int]]]
    edges: Sequence[float]


def write_grid(
    path: Path, layout: Layout, bins: Iterable[tuple[Floats, Floats, Floats]], metadata: Mapping[str, str]
) -> None:
    """Write a grid whose mu_R and mu_F are one scale. PineAPPL divides each bin by its width.

    Each of `bins` is `q2[scale]`, `x[node]` and `weights[order, channel, scale, x1, x2]`, which multiply f, not x f.
    With like beams, a channel and its mirror image are stored as one.
    """
    boc, interpolation, convolutions = pineappl.boc, pineappl.interpolation, pineappl.convolutions
    scale, flags = boc.ScaleFuncForm.Scale(0), pineappl.grid.GridOptFlag
    unpolarised = convolutions.ConvType(polarized=False, time_like=False)
    with _panics_as(OSError(errno.EIO, "PineAPPL could not write this file")):
        grid = pineappl.grid.Grid(
            pineappl.pids.PidBasis.Pdg,
            [boc.Channel([(list(pair), 1.0) for pair in pairs]) for pairs in layout.channels],
            [boc.Order(*order, 0) for order in layout.orders],
            boc.BinsWithFillLimits.from_fill_limits(list(layout.edges)),
            [convolutions.Conv(unpolarised, beam) for beam in layout.beams],
            [interpolation.Interp(1e2, 1e8), *[interpolation.Interp(2e-7, 1.0)] * 2],
            [boc.Kinematics.Scale(0), *map(boc.Kinematics.X, range(2))],
            boc.Scales(scale, scale, boc.ScaleFuncForm.NoScale(0)),
        )
        for bin_, (q2, x, weights) in enumerate(bins):
            nodes = [q2.tolist(), x.tolist(), x.tolist()]
            for order, channel in np.argwhere(weights.any(axis=(2, 3, 4))).tolist():
                subgrid = pineappl.subgrid.ImportSubgridV1(weights[order, channel], nodes)
                grid.set_subgrid(order, bin_, channel, subgrid.into())
        grid.optimize_using([flags.SymmetrizeChannels, flags.OptimizeSubgridType, flags.StripEmptyChannels])
        for key, value in {**metadata, **versions()}.items():
            grid.set_metadata(key, value)
        grid.write_lz4(path)
