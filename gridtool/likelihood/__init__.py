"""Measurements, cuts, covariance, predictions, chi2 and pseudodata."""

from gridtool.likelihood.selection import Constraint, DatasetInput, Rule, Selection

__all__ = ["Constraint", "DatasetInput", "Rule", "Selection"]
