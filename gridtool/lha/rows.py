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


def _pair(characters: str) -> int:
    return ord(characters[0]) | ord(characters[1]) << 8


@cache
def _meanings(decimals: int) -> tuple[Floats, Floats]:
    """By look-up, the signed worth of the two characters before the point, and the divisor for an exponent.

    An exponent's key has its two digits as bytes, plus 32 if it is negative. Any other key gives NaN.
    """
    leads, divisors = np.full((2, 1 << 16), np.nan)
    for before in " \t\n-":
        unit = (-1.0 if before == "-" else 1.0) * 10**decimals
        leads[[_pair(f"{before}{digit}") for digit in range(10)]] = unit * np.arange(10)
    leads[[_pair(" -"), _pair("\n-")]] = -0.0  # Fortran writes -0.5 as -.5
    for power in range(100):
        key = power // 10 | power % 10 << 8
        divisors[[key, key + 32]] = float(f"1e{decimals - power}"), float(f"1e{decimals + power}")
    return leads, divisors


def _cells(text: bytes, start: int, columns: int, size: int) -> NDArray[np.uint8] | None:
    """`[row, column * size]`: `size` bytes from two before each point. None unless each line has `columns`."""
    body, line = np.frombuffer(text, np.uint8, offset=start), text.index(b"\n", start) + 1 - start
    points, rows = np.flatnonzero(body[:line] == ord(".")), np.count_nonzero(body == ord("\n"))
    if len(points) != columns or (to_end := line - 1 - points[-1]) < size - 3:
        return None
    step, *others = set(np.diff(points).tolist()) or [size]
    if not others and rows * line == len(body):  # The columns are aligned, so no search is needed.
        ends = np.arange(line - 1, len(body), line)
        cells = np.ndarray((rows, columns), f"V{size}", text, start + points[0] - 2, (line, step)).copy()
    else:
        points = np.flatnonzero(body == ord("."))
        ends = points[columns - 1 :: columns] + to_end
        if (
            len(points) != columns * rows
            or ends[-1] >= len(body)
            or (points[columns::columns] < ends[:-1]).any()
        ):
            return None
        cells = np.ndarray(len(body) - size + 3, f"V{size}", text, start - 2, (1,))[points]
    return cells.view(np.uint8).reshape(rows, -1) if (body[ends] == ord("\n")).all() else None


def _parse_alike(text: bytes, start: int, columns: int) -> Floats | None:
    """The rows, if every number is written like the first, as `-1.2345678e-05`; otherwise None.

    Each number is found by its point, and its decimals are converted together as one 64-bit word.
    Every byte is accounted for, so that damage is never read as a number.
    """
    first = _FIRST_NUMBER.match(text, start)
    if not first or start < 2 or not text.endswith(b"\n"):
        return None
    decimals, letter, zero = len(first[1]), first[2], first[3][:-2]
    least = b"\0\0.%b%b+%b00\0" % (b"0" * decimals, letter, zero)
    most = b"\xff\xff.%b%b-%b99 " % (b"9" * decimals, letter, zero)
    size, (low, high) = len(least), (np.frombuffer(each * columns, np.uint8) for each in (least, most))
    if (cells := _cells(text, start, columns, size)) is None:
        return None
    padded = np.empty(cells.size + 8, np.uint8)
    if (np.subtract(cells, low, out=padded[:-8].reshape(cells.shape)).max(axis=0) > high - low).any():
        return None

    def field(offset: int, dtype: str) -> np.ndarray:
        return np.ndarray(cells.size // size, dtype, padded, offset, (size,))

    printed = np.count_nonzero(np.frombuffer(text, np.uint8, offset=start) > ord(" "))
    if printed != cells.size // size * (size - 2) + np.count_nonzero(field(0, "u1").copy() == ord("-")):
        return None
    word = field(3, "<u8") * (((10 << 8 | 1) << 8 * (8 - decimals)) % 2**64)
    for bits, mask, factor in ((8, 0x00FF00FF00FF00FF, 100), (16, 0x0000FFFF0000FFFF, 10_000)):
        word >>= bits
        word &= mask
        word *= factor << 2 * bits | 1
    word >>= 32
    leads, divisors = _meanings(decimals)
    lead = leads.take(field(0, "<u2"))
    values = np.copysign(word.astype(np.int32), lead)
    values += lead
    # A whole number over an exact power of ten is rounded once, as a full parser would round it.
    values /= divisors.take(field(size - 3, "<u2") + field(decimals + 4, "u1") * np.uint8(16))
    return None if np.isnan(values.min()) else values.reshape(-1, columns)


def parse_rows(text: bytes, start: int, columns: int) -> Floats:
    """The `rows[row, column]` of `text[start:]`. Raises ValueError if it is not a table of numbers."""
    rows = _parse_alike(text, start, columns)
    return np.loadtxt(io.BytesIO(text[start:]), ndmin=2, encoding="latin-1") if rows is None else rows
