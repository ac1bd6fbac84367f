"""Neural-network fits by the NNPDF4.0 method. TensorFlow is imported only when a fit trains."""

from gridtool.fit.fitting import fit
from gridtool.fit.records import FitResult, ReplicaRecord, Summary
from gridtool.fit.run import read_fit
from gridtool.fit.runcard import read_runcard
from gridtool.fit.settings import Runcard

__all__ = ["FitResult", "ReplicaRecord", "Runcard", "Summary", "fit", "read_fit", "read_runcard"]
