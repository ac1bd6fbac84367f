"""Studies: short programs on top of the trainer and the likelihood. TensorFlow is imported only to train."""

from gridtool.studies.closures import ClosureResult, closure, read_closure
from gridtool.studies.futures import FutureResult, future
from gridtool.studies.hopscotch_scan import Hopscotch, hopscotch, read_hopscotch, write_hopscotch
from gridtool.studies.kinetic import KineticEnergy, kinetic_energy
from gridtool.studies.overfitting import Overfitting, overfit

__all__ = [
    "ClosureResult",
    "FutureResult",
    "Hopscotch",
    "KineticEnergy",
    "Overfitting",
    "closure",
    "future",
    "hopscotch",
    "kinetic_energy",
    "overfit",
    "read_closure",
    "read_hopscotch",
    "write_hopscotch",
]
