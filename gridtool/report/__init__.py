"""Figures, verdicts and the HTML report."""

from gridtool.report.combination import write_combination_report
from gridtool.report.health import Criterion, Status, Verdict
from gridtool.report.luminosity import luminosities
from gridtool.report.partons import replica_distances
from gridtool.report.plane import COLOURINGS, Plane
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
from gridtool.xsec import SQRT_S

__all__ = [
    "COLOURINGS",
    "KINDS",
    "SQRT_S",
    "Criterion",
    "Plane",
    "Plot",
    "Status",
    "Study",
    "Verdict",
    "WrittenReport",
    "check_plot",
    "check_report",
    "luminosities",
    "replica_distances",
    "write_combination_report",
    "write_fit_report",
    "write_plot",
    "write_report",
]
