"""LHAPDF's `pdfsets.index`: a line `INDEX NAME VERSION` for each set, whose member k is number INDEX + k.

LHAPDF 6.5.5 merges all the indices on its path, and older versions read only the first. So a line goes into
the first, and its numbers must be free in all.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gridtool.common.errors import InputError
from gridtool.common.limits import read_file
from gridtool.lha.lookup import SetFiles
from gridtool.lha.reading import read_metadata
from gridtool.lha.writing import default_index

INDEX_FILE = "pdfsets.index"
LARGEST_NUMBER = 2**31 - 1
_SPACING = 2000


@dataclass(frozen=True)
class Index:
    """An index's `content`, the `path` that it came from, and the `folders` in which its sets may be."""

    path: Path
    content: bytes
    folders: Sequence[Path]

    @property
    def _lines(self) -> list[str]:
        return [line.strip() for line in self.content.decode("utf-8-sig", errors="replace").split("\n")]

    @property
    def has_comments(self) -> bool:
        """Whether any line is a comment, which LHAPDF skips and MadGraph does not."""
        return any(line.startswith("#") for line in self._lines)

    def entries(self) -> list[tuple[int, str]]:
        """The index and name of each set."""
        entries = []
        for number, line in enumerate(self._lines, 1):
            if match := re.fullmatch(r"([0-9]{1,18})[ \t]+(\S+)[^\r]*", line):
                entries.append((int(match[1]), match[2]))
            elif line and not line.startswith("#"):
                raise InputError(
                    f"{self.path}, line {number}: expected 'INDEX NAME VERSION', not {line!r:.60}. "
                    "Correct that line, and save the file as plain text."
                )
        return entries

    def adding(self, name: str, index: int | None, members: int, version: int) -> bytes:
        """The content with a line for this set after all that it has, or unchanged if it has that line."""
        entries = self.entries()
        listed = [number for number, other in entries if other == name]
        if listed and index not in listed:
            raise InputError(
                f"{self.path} lists {name} as {listed[0]}, but its SetIndex is {index or 'missing'}. "
                f"Add --index {listed[0]} to give the installed copy that number, or remove that line."
            )
        further = (entry for other in _indices(self.folders) for entry in other.entries())
        others = [entry for entry in {*entries, *further} if entry[1] != name]
        if index is None or not 0 < index <= LARGEST_NUMBER - members:
            cause = f"{name} has no usable SetIndex."
        elif owner := self._owner(others, index, members):
            cause = (
                f"{name} needs the numbers {index} to {index + members - 1}, but {INDEX_FILE} has {owner}."
            )
        elif listed:
            return self.content
        else:
            newline = b"\r\n" if b"\r\n" in self.content else b"\n"
            ended = not self.content or self.content.endswith(b"\n")
            return self.content + (b"" if ended else newline) + f"{index} {name} {version}".encode() + newline
        free = default_index(name)
        while self._owner(others, free, members):
            free += _SPACING
        first = "Remove its line there, and add" if listed else "Add"
        raise InputError(f"{cause} {first} --index {free} to give the installed copy a free number.")

    def _owner(self, entries: list[tuple[int, str]], index: int, members: int) -> str | None:
        """The set that has one of these numbers. Of one that is not installed, only the first is known."""
        below = max((entry for entry in entries if entry[0] < index), default=None)
        if below is not None and (end := below[0] + self._members(below[1])) > index:
            return f"{below[1]} at {below[0]} to {end - 1}"
        return next(
            (f"{name} at {at}" for at, name in sorted(entries) if index <= at < index + members), None
        )

    def _members(self, name: str) -> int:
        for folder in self.folders:
            with suppress(InputError):
                return read_metadata(SetFiles(name, folder / name))[1]
        return 1


def _indices(folders: Sequence[Path]) -> Iterator[Index]:
    paths = (folder / INDEX_FILE for folder in folders)
    return (Index(path, read_file(path), folders) for path in paths if path.is_file())


def read_index(folders: Sequence[Path], new: Path, without: str) -> Index:
    """The first index on a path of `folders`.

    If there is none, this is one for the path `new`, of the sets that are there, but for `without`.
    """
    if first := next(_indices(folders), None):
        return first
    index = Index(new, b"", folders)
    for info in (info for folder in folders for info in sorted(folder.glob("[!.]*/*.info"))):
        if info.stem == info.parent.name != without:
            with suppress(InputError):
                keys, members = read_metadata(SetFiles(info.stem, info.parent))
                index = Index(
                    new, index.adding(info.stem, keys.set_index, members, keys.data_version), folders
                )
    return index
