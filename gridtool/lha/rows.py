"""Rows of numbers to and from text, a whole block at a time."""

import io
import re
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


_FIRST_NUMBER = re.compile(rb"\s*(?:-?\d|-)\.(\d{1,8})([eE])[-+](0?\d\d)\s")
_EACH_BYTE = 0x0101010101010101


def _pair(characters: str) -> int:
    return ord(characters[0]) | ord(characters[1]) << 8


@cache
def _meanings() -> tuple[Floats, Floats, NDArray[np.int16]]:
    """What two characters mean: as the digit before the point, as that digit's sign, and as an exponent."""
    leads, signs = np.zeros(1 << 16), np.full(1 << 16, np.nan)
    for before in " \t\n-":
        pairs = [_pair(f"{before}{digit}") for digit in range(10)]
        leads[pairs], signs[pairs] = range(10), -1 if before == "-" else 1
    signs[[_pair(" -"), _pair("\n-")]] = -1  # Fortran writes -0.5 as -.5
    exponents = np.full(1 << 16, 1000, np.int16)
    exponents[[_pair(f"{power:02d}") for power in range(100)]] = range(100)
    return leads, signs, exponents


@cache
def _divisors(decimals: int) -> Floats:
    """What a number's digits are divided by, for the exponents +00 to +99 and then -00 to -99."""
    return np.array([float(f"1e{decimals - sign * power}") for sign in (1, -1) for power in range(100)])


def _parse_alike(text: bytes, start: int, columns: int) -> Floats | None:
    """The rows, if every number is written like the first, as `-1.2345678e-05`; otherwise None.

    Each number is found by its point, and its decimals are converted together as one 64-bit word.
    Every byte is accounted for, so that damage is never read as a number.
    """
    first = _FIRST_NUMBER.match(text, start)
    if not first or start < 8 or not text.endswith(b"\n"):
        return None
    decimals, letter, width = len(first[1]), first[2].decode(), len(first[3])
    padded, body = text + bytes(16), np.frombuffer(text, np.uint8, offset=start)
    points, ends = np.flatnonzero(body == ord(".")), np.flatnonzero(body == ord("\n"))
    if len(points) != columns * len(ends):
        return None
    if (points[columns - 1 :: columns] > ends).any() or (points[columns::columns] < ends[:-1]).any():
        return None

    def at_points(offset: int, dtype: str) -> np.ndarray:
        return np.ndarray(len(body), dtype, padded, start + offset, strides=(1,))[points]

    leads, signs, exponents = _meanings()
    head = at_points(-2, "V2").view("<u2").astype(np.intp)
    word, tail = at_points(decimals - 7, "V16").view("<u8").reshape(-1, 2).T.copy()
    sign = signs.take(head)
    word ^= ord("0") * _EACH_BYTE
    word &= (1 << 64) - (1 << 8 * (8 - decimals))
    marker = (tail & (1 << 8 * width) - 1).view(np.int64)
    plus, minus = (int.from_bytes(f"{letter}{s}0"[:width].encode(), "little") for s in "+-")
    negative = marker == minus
    power = exponents.take((tail >> 8 * width & 0xFFFF).view(np.int64))
    printed = len(points) * (decimals + width + 4) + np.count_nonzero(head & 0xFF == ord("-"))
    if (
        np.bitwise_or.reduce(word | word + 0x76 * _EACH_BYTE) & 0x80 * _EACH_BYTE
        or np.count_nonzero(negative | (marker == plus)) < len(points)
        or power.max() > 99
        or np.isnan(sign.sum())
        or np.count_nonzero(body > ord(" ")) != printed
        or (tail >> 8 * (width + 2) & 0xFF).max() > ord(" ")
    ):
        return None
    for digits, mask in ((1, 0x00FF00FF00FF00FF), (2, 0x0000FFFF0000FFFF), (4, 0xFFFFFFFF)):
        word *= 10**digits << 8 * digits | 1
        word >>= 8 * digits
        word &= mask
    values = leads.take(head) * 10.0**decimals + word.view(np.int64)
    # A whole number over an exact power of ten is rounded once, as a full parser would round it.
    values /= _divisors(decimals).take(power + np.int16(100) * negative)
    values *= sign
    return values.reshape(-1, columns)


def parse_rows(text: bytes, start: int, columns: int) -> Floats:
    """The `rows[row, column]` of `text[start:]`. Raises ValueError if it is not a table of numbers."""
    rows = _parse_alike(text, start, columns)
    return np.loadtxt(io.BytesIO(text[start:]), ndmin=2, encoding="latin-1") if rows is None else rows
