"""Ways from a likelihood to an uncertainty. Each method takes a `Model` and returns a `Result`.

TensorFlow and the samplers are imported only when a method runs.
"""

from gridtool.inference.chains import hmc
from gridtool.inference.eigenvectors import hessian, hessian_each
from gridtool.inference.evidence import nested
from gridtool.inference.forms import Form, read_form
from gridtool.inference.minimum import Minimum, minima
from gridtool.inference.model import Model
from gridtool.inference.polynomial import polynomial_form
from gridtool.inference.replicas import resampling, resampling_each
from gridtool.inference.result import Result
from gridtool.inference.validation import cross_validated, cross_validated_each

__all__ = [
    "Form",
    "Minimum",
    "Model",
    "Result",
    "cross_validated",
    "cross_validated_each",
    "hessian",
    "hessian_each",
    "hmc",
    "minima",
    "nested",
    "polynomial_form",
    "read_form",
    "resampling",
    "resampling_each",
]
