"""Studies: short programs on top of the trainer and the likelihood. TensorFlow is imported only to train."""

from gridtool.studies.kinetic import KineticEnergy, kinetic_energy

__all__ = ["KineticEnergy", "kinetic_energy"]
