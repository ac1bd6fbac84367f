"""Names for array types, and arrays in JSON."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]


def json_lists(values: Floats) -> Any:
    """Nested lists with None for what is not finite, which JSON cannot hold.

    >>> json_lists(np.array([[1.5, np.inf], [np.nan, 2]]))
    [[1.5, None], [None, 2.0]]
    """
    return np.where(np.isfinite(values), values, np.array(None)).tolist()
