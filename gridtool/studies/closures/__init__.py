"""Closure tests: fits to data from a known PDF, and how their uncertainties compare with their errors."""

from gridtool.studies.closures.estimators import Faithfulness, faithfulness, variance_shares
from gridtool.studies.closures.result import ClosureResult, read_closure
from gridtool.studies.closures.run import closure
from gridtool.studies.closures.truth import level_one, truth_faults

__all__ = [
    "ClosureResult",
    "Faithfulness",
    "closure",
    "faithfulness",
    "level_one",
    "read_closure",
    "truth_faults",
    "variance_shares",
]
