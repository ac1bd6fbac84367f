"""CSV tables as spreadsheets save them: the header, the columns, and the numbers in them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np

from gridtool.common.arrays import Floats
from gridtool.common.errors import InputError
from gridtool.common.limits import SETTINGS_BYTES, read_text

_DELIMITERS = ",;\t|"
_UNIT = re.compile(r"[(\[/]?(%|gev2)[)\]]?$")
_COMMENT = re.compile(r"#(?!#*$|[A-Z/0]+[!?]?$)")  # Not a cell that failed, such as #N/A or ####.
_GROUPED_OR_DECIMAL = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?((\d+|[1-9]\d{{0,2}}([{other} ']\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}

_Row = tuple[int, list[str]]


def label(header: str) -> str:
    """What is compared of a header: not its case, spacing, or a unit of % or GeV^2.

    >>> label(" Q^2 [GeV^2]"), label("Sys_1 (%)")
    ('q2', 'sys1')
    """
    return _UNIT.sub("", re.sub(r"[\s_^$#{}]", "", unicodedata.normalize("NFKC", header)).casefold())


@dataclass(frozen=True)
class Sheet:
    """The cells `columns[header][row]` of a file, whose rows are on `lines[row]`."""

    path: Path
    delimiter: str
    lines: list[int]
    columns: dict[str, list[str]]

    def header(self, name: str) -> str | None:
        """The header that a name stands for, if the file has it."""
        same = [header for header in self.columns if label(header) == label(name)]
        if len(same) > 1 and name not in same:
            raise InputError(f"{self.path}: '{name}' could be {' or '.join(map(repr, same))}. Rename one.")
        return name if name in same else next(iter(same), None)

    def error(self, header: str, row: int, problem: str) -> InputError:
        """The error for one cell. `problem` goes on from its content, and ends with the remedy."""
        content = repr(cell[:40]) if (cell := self.columns[header][row]) else "the empty cell"
        return InputError(f"{self.path}, line {self.lines[row]}, column '{header}': {content} {problem}")

    def numbers(self, headers: Iterable[str], decimal: str | None) -> dict[str, Floats]:
        """Columns as `[row]`, without their percent signs. The decimal mark is the one that their cells show."""
        texts = {header: [_bare(cell) for cell in self.columns[header]] for header in headers}
        fitting = {
            mark: sum(bool(pattern.fullmatch(text)) for column in texts.values() for text in column)
            for mark, pattern in _NUMBERS.items()
        }
        mark = decimal or max(fitting, key=fitting.__getitem__)
        evident = fitting["."] != fitting[","] or self.delimiter == ","
        numbers: dict[str, Floats] = {}
        for header, column in texts.items():
            shows_mark = evident and any(mark in text for text in column)
            numbers[header] = values = np.empty(len(column))
            for row, text in enumerate(column):
                values[row] = self._number(header, row, text, mark)
                if _GROUPED_OR_DECIMAL.fullmatch(text) and not (decimal or shows_mark):
                    raise self.error(
                        header,
                        row,
                        f"could be {re.sub('[.,]', '', text)} or {float(text.replace(',', '.')):g}. Give the "
                        "decimal mark in the dataset's entry, as decimal: '.' or decimal: ','.",
                    )
        return numbers

    def _number(self, header: str, row: int, text: str, mark: str) -> float:
        if _NUMBERS[mark].fullmatch(text):
            value = float(re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", "."))
            if math.isfinite(value):
                return value
        elif any(pattern.fullmatch(text) for pattern in _NUMBERS.values()):
            raise self.error(
                header, row, f"lacks the table's decimal mark, '{mark}'. Use one mark throughout."
            )
        raise self.error(
            header,
            row,
            "is not a number. Write one, and 0 for an uncertainty that a point does not have; "
            "or start the line with # to leave it out.",
        )


def read_sheet(path: Path, expected: Mapping[str, str]) -> Sheet:
    """The table under the row that has the `expected` headers, each given with the key that asks for it.

    Rows above it, empty rows and columns, and lines that start with # are left out.
    """
    text = read_text(path, SETTINGS_BYTES)
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save it from the spreadsheet as 'CSV UTF-8'.")
    wanted = set(map(label, expected))
    readings = {delimiter: _rows(path, text, delimiter) for delimiter in _DELIMITERS}
    # Of the rows that have the most, the first that is no comment.
    found, *_, delimiter, start = max(
        (
            (len(wanted.intersection(map(label, cells))), cells[0][:1] != "#", -index, delimiter, index)
            for delimiter, rows in readings.items()
            for index, (_, cells) in enumerate(rows)
        ),
        default=(0, ",", 0),
    )
    if not found:
        raise InputError(
            f"{path} has no line with the headers {', '.join(expected)}. "
            "Add one above the numbers, with commas, semicolons or tabs between the cells."
        )
    (line, headers), *below = readings[delimiter][start:]
    for name, key in expected.items():
        if label(name) not in map(label, headers):
            raise InputError(
                f"{path}, line {line}: there is no column '{name}', only {', '.join(filter(None, headers))}. "
                f"Rename one, or give its header under '{key}' in the dataset's entry."
            )
    rows = [(number, cells) for number, cells in below if not _COMMENT.match(next(filter(None, cells)))]
    if not rows:
        raise InputError(f"{path} has no row under its header, on line {line}. Add one for each point.")
    return Sheet(path, delimiter, [number for number, _ in rows], _columns(path, line, headers, rows))


def _rows(path: Path, text: str, delimiter: str) -> list[_Row]:
    """The rows that are not empty, each with the line on which it ends."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Close any quote above it.") from None
    return [row for row in rows if any(row[1])]


def _columns(path: Path, line: int, headers: list[str], rows: list[_Row]) -> dict[str, list[str]]:
    for number, cells in rows:
        if any("\n" in cell and any(map(str.isdigit, cell.partition("\n")[2][:2])) for cell in cells):
            raise InputError(f"{path}, line {number}: a quote above runs over rows of numbers. Close it.")
    columns: dict[str, list[str]] = {}
    for header, *cells in zip_longest(headers, *(cells for _, cells in rows), fillvalue=""):
        if not header and any(cells):
            number, cell = next((row[0], cell) for row, cell in zip(rows, cells, strict=True) if cell)
            raise InputError(
                f"{path}, line {number}: {cell[:40]!r} is in a column without a header. Name or remove that "
                "column. If the numbers have decimal commas, separate the cells with semicolons."
            )
        if header in columns:
            raise InputError(f"{path}, line {line}: two columns are called '{header}'. Rename one.")
        if header:
            columns[header] = cells
    return columns


def _bare(cell: str) -> str:
    """A cell with plain spaces and minus signs, and without a percent sign."""
    plain = re.sub(r"\s", " ", cell).replace("\N{MINUS SIGN}", "-")
    return plain.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").removesuffix("%").strip()
