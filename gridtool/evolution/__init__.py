"""DGLAP evolution: theory cards, alpha_s, and EKO's kernels inverted by a matrix product."""

from gridtool.evolution.bases import EVOLUTION_BASIS, EVOLUTION_PIDS, FROM_EVOLUTION, PIDS, TO_EVOLUTION
from gridtool.evolution.card import TheoryCard
from gridtool.evolution.interpolation import SET_X, TABLE_X, interpolation_weights
from gridtool.evolution.operators import Evolution, Operators

__all__ = [
    "EVOLUTION_BASIS",
    "EVOLUTION_PIDS",
    "FROM_EVOLUTION",
    "PIDS",
    "SET_X",
    "TABLE_X",
    "TO_EVOLUTION",
    "Evolution",
    "Operators",
    "TheoryCard",
    "interpolation_weights",
]
