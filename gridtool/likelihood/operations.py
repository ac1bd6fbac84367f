"""The operations with which nnpdf-data combines tables, bin by bin.

They use only `+ - /` and `abs`, so they act alike on NumPy arrays and on TensorFlow tensors.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Operation:
    """A function of a list of `operands` arrays."""

    operands: int
    apply: Callable[[Sequence[Any]], Any]


def _total(terms: Sequence[Any]) -> Any:
    return functools.reduce(operator.add, terms)


def _ratio_of_halves(terms: Sequence[Any]) -> Any:
    half = len(terms) // 2
    return _total(terms[:half]) / _total(terms[half:])


def _asymmetry(terms: Sequence[Any]) -> Any:
    return (terms[0] - terms[1]) / (terms[0] + terms[1])


def _half_less_size_of_other(terms: Sequence[Any]) -> Any:
    half = len(terms) // 2
    return _total(terms[:half]) - abs(_total(terms[half:]))


OPERATIONS = {
    "NULL": Operation(1, _total),
    "NONE": Operation(1, _total),
    "ADD": Operation(2, _total),
    "SMT": Operation(10, _total),
    "RATIO": Operation(2, _ratio_of_halves),
    "SMN": Operation(4, _ratio_of_halves),
    "COM": Operation(20, _ratio_of_halves),
    "ASY": Operation(2, _asymmetry),
    "SUBTRACT_ABS": Operation(2, _half_less_size_of_other),
    "SUBTRACT_ABSPAIR": Operation(4, _half_less_size_of_other),
}
