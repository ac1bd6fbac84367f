"""Figures, verdicts and the HTML report."""

from gridtool.report.health import Criterion, Status, Verdict
from gridtool.report.luminosity import SQRT_S, luminosities
from gridtool.report.partons import replica_distances
from gridtool.report.plots import Plot
from gridtool.report.study import KINDS, Study
from gridtool.report.writing import (
    WrittenReport,
    check_plot,
    check_report,
    write_fit_report,
    write_plot,
    write_report,
)

__all__ = [
    "KINDS",
    "SQRT_S",
    "Criterion",
    "Plot",
    "Status",
    "Study",
    "Verdict",
    "WrittenReport",
    "check_plot",
    "check_report",
    "luminosities",
    "replica_distances",
    "write_fit_report",
    "write_plot",
    "write_report",
]
