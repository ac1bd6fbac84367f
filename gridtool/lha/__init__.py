"""LHAPDF6 sets: reading, writing, interpolation, uncertainties and checks."""

from gridtool.lha.block import Block
from gridtool.lha.lookup import find
from gridtool.lha.metadata import Metadata
from gridtool.lha.output import check_output, staging_folder, swap_in
from gridtool.lha.pdfset import PDFSet
from gridtool.lha.reading import load
from gridtool.lha.uncertainty import ONE_SIGMA, ErrorModel, Uncertainty
from gridtool.lha.writing import Provenance, write

__all__ = [
    "ONE_SIGMA",
    "Block",
    "ErrorModel",
    "Metadata",
    "PDFSet",
    "Provenance",
    "Uncertainty",
    "check_output",
    "find",
    "load",
    "staging_folder",
    "swap_in",
    "write",
]
