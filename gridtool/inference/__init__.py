"""Ways from a likelihood to an uncertainty. Each method takes a `Model` and returns a `Result`.

TensorFlow and the samplers are imported only when a method runs.
"""

from collections.abc import Callable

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

PARAMETRIC: dict[str, Callable[..., Result]] = {
    "hessian": hessian,
    "resampling": resampling,
    "hmc": hmc,
    "nested": nested,
}
"""The methods that find the posterior of a model's parameters, by name."""

__all__ = [
    "PARAMETRIC",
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
