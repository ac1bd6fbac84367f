"""Fit, evolve and judge parton distribution sets."""

__version__ = "0.1.0"
