"""Hopscotch scans: PDFs in the span of a set's eigenvectors that fit the data better than its central member."""

from gridtool.studies.hopscotch_scan.result import Contour, Hopscotch
from gridtool.studies.hopscotch_scan.scanning import hopscotch
from gridtool.studies.hopscotch_scan.storage import read_hopscotch, write_hopscotch

__all__ = ["Contour", "Hopscotch", "hopscotch", "read_hopscotch", "write_hopscotch"]
