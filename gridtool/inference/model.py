"""What every method is given: parameters with flat priors, and a Gaussian likelihood."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from gridtool.common.arrays import Floats
from gridtool.common.errors import InputError
from gridtool.inference.minimum import Minimum, minima

if TYPE_CHECKING:
    from gridtool.inference.derivatives import Derivatives


@dataclass(frozen=True, eq=False)
class Model:
    """The likelihood exp(-chi2 / 2) with chi2 = |predict(a) - data|^2, inside `bounds[parameter, (lower, upper)]`.

    `predict` takes a float64 tensor `a[batch, parameter]` to `[batch, point]`, with operations that XLA compiles.
    It and `data[point]` are whitened: the data's covariance is the unit matrix.
    The minimum is sought from each of `starts[start, parameter]`, by default from the middle of the priors.
    """

    names: Sequence[str]
    bounds: Floats
    predict: Callable[[Any], Any]
    data: Floats
    starts: Floats | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "bounds", np.asarray(self.bounds, float))
        object.__setattr__(self, "data", np.asarray(self.data, float))
        if not self.names or self.bounds.shape != (len(self.names), 2):
            raise InputError(f"Give a lower and an upper bound for each of the {len(self.names)} parameters.")
        for name, (lower, upper) in zip(self.names, self.bounds, strict=True):
            if not -np.inf < lower < upper < np.inf:
                raise InputError(
                    f"The prior of {name} runs from {lower:g} to {upper:g}. Give two finite numbers, the lower first."
                )
        if self.data.ndim != 1 or not np.isfinite(self.data).all():
            raise InputError("The model's data are not a row of finite numbers. Give one for each point.")
        if self.starts is not None and np.shape(self.starts)[-1:] != (len(self.names),):
            raise InputError(
                f"Give each starting point a value for each of the {len(self.names)} parameters."
            )

    @property
    def widths(self) -> Floats:
        """`[parameter]`: the lengths of the priors' ranges."""
        return self.bounds[:, 1] - self.bounds[:, 0]

    @cached_property
    def derivatives(self) -> "Derivatives":
        """The chi2 and its derivatives, compiled."""
        from gridtool.inference.derivatives import Derivatives

        return Derivatives(self.predict, len(self.names), len(self.data))

    @cached_property
    def minimum(self) -> Minimum:
        """The best fit, which all the methods share."""
        return minima(self, self.data[None])[0]

    def chi2(self, a: Floats) -> Floats:
        """`[batch]` from `a[batch, parameter]`; infinite where the prediction is not a number."""
        return self.derivatives.chi2(a, self.data)

    def with_data(self, data: Floats) -> "Model":
        """The same model for other `data[point]`, with nothing to compile again."""
        other = replace(self, data=data)
        vars(other)["derivatives"] = self.derivatives
        return other
