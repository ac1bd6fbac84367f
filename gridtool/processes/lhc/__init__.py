"""PineAPPL grids at NLO in QCD for Drell-Yan, W and Higgs production."""

from gridtool.processes.lhc.card import GridCard
from gridtool.processes.lhc.make import MadeGrid, make_grid

__all__ = ["GridCard", "MadeGrid", "make_grid"]
