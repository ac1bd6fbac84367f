"""Set in, set out: Hessian conversion, replicas, compression, combination and bundles."""

from gridtool.ensembles.accuracy import Accuracy, Moments, judge
from gridtool.ensembles.bundles import bundle, bundle_notes, extract
from gridtool.ensembles.combination import Combination, combine, variance_split
from gridtool.ensembles.compression import compress
from gridtool.ensembles.eigenvectors import hessian
from gridtool.ensembles.result import Result
from gridtool.ensembles.sampling import replicas

__all__ = [
    "Accuracy",
    "Combination",
    "Moments",
    "Result",
    "bundle",
    "bundle_notes",
    "combine",
    "compress",
    "extract",
    "hessian",
    "judge",
    "replicas",
    "variance_split",
]
