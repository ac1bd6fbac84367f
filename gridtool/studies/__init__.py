"""Studies: short programs on top of the trainer and the likelihood. TensorFlow is imported only to train."""

from gridtool.studies.kinetic import KineticEnergy, kinetic_energy
from gridtool.studies.overfitting import Overfitting, overfit

__all__ = ["KineticEnergy", "Overfitting", "kinetic_energy", "overfit"]
