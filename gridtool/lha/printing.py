"""Rows of numbers as text, a whole block at a time."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from gridtool.common.arrays import Floats

LARGEST = 1e99
"""Written values have two-digit exponents: those below 1 / LARGEST become zero."""


@cache
def _characters() -> tuple[NDArray[np.uint32], NDArray[np.uint32], NDArray[np.uint32]]:
    """Four characters each: a blank, sign, digit and point; four digits; an exponent from -100."""
    heads = "".join(f" {sign}{digit}." for sign in " -" for digit in range(10))
    digits = "".join(f"{number:04d}" for number in range(10_000))
    exponents = "e+00" + "".join(f"e{power:+03d}" for power in range(-99, 100))
    first, second, third = (np.frombuffer(text.encode(), np.uint32) for text in (heads, digits, exponents))
    return first, second, third


_UNITS = 10.0 ** (108 - np.arange(201))
"""What brings a number with the exponent k - 100 to nine digits."""


def format_rows(rows: Floats) -> bytes:
    r"""`rows[row, column]` to nine significant digits, each row after a newline, by table look-ups.

    >>> format_rows(np.array([[1.5, -0.099999999996], [0, 12345.6789]])).decode().split("\n")
    ['', ' 1.50000000e+00 -1.00000000e-01', ' 0.00000000e+00  1.23456789e+04']
    """
    heads, digits, exponents = _characters()
    size = np.abs(rows, order="C")
    size[size < 1 / LARGEST] = 0
    # The small offset carries 9.999999995 and above into the next decade, as rounding does.
    power = (np.log10(np.where(size > 0, size, 1)) + (100 + 2.1716e-10)).astype(np.intp)
    nine = np.maximum(np.rint(size * _UNITS[power]), 1e8 * (size > 0)).astype(np.uint32)
    five = nine // 10_000
    one = five // 10_000
    cells = np.empty((*rows.shape, 4), np.uint32)
    cells[..., 0] = heads.take(one + np.uint32(10) * (rows <= -1 / LARGEST))
    cells[..., 1] = digits.take(five - one * 10_000)
    cells[..., 2] = digits.take(nine - five * 10_000)
    cells[..., 3] = exponents.take(power)
    cells.view(np.uint8)[:, 0, 0] = ord("\n")
    return cells.tobytes()
