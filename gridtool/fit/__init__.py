"""Neural-network fits by the NNPDF4.0 method. TensorFlow is imported only when a fit trains."""

from gridtool.fit.runcard import read_runcard
from gridtool.fit.settings import Runcard

__all__ = ["Runcard", "read_runcard"]
