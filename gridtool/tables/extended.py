"""A theory that takes some of its FK tables from files outside its folder."""

from collections.abc import Mapping
from pathlib import Path

from gridtool.tables.theory import Theory


class ExtendedTheory(Theory):
    """`theory`, with the FK tables that `files` names taken from those files."""

    def __init__(self, theory: Theory, files: Mapping[str, Path]) -> None:
        vars(self).update(vars(theory))
        self._files = files

    def table_path(self, name: str) -> Path:
        """The file behind a table."""
        return self._files.get(name) or super().table_path(name)
