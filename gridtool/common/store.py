"""The folder in which long work keeps what it needs to resume: a stamp, a lock, and small files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import filelock

from gridtool import __version__
from gridtool.common.errors import InputError
from gridtool.common.files import replacing


@dataclass(frozen=True)
class Store:
    """`folder/PLACE/`, stamped by `PLACE.json`. `NOUN` names the work in messages."""

    folder: Path

    PLACE: ClassVar[str]
    NOUN: ClassVar[str]
    FORMAT_VERSION: ClassVar[int]

    def path(self, name: str) -> Path:
        """One of its files."""
        return self.folder / self.PLACE / name

    @property
    def started(self) -> bool:
        """Whether work has begun here."""
        return self.path(f"{self.PLACE}.json").exists()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes out of this folder, and remove the half-written files of one that was killed."""
        try:
            with filelock.FileLock(self.path("lock"), timeout=0):
                for left_over in filter(Path.is_file, self.path("").glob(".*.partial*")):
                    left_over.unlink()
                yield
        except filelock.Timeout:
            raise InputError(
                f"Another {self.NOUN} is running in {self.folder}. Wait for it, or choose another folder."
            ) from None

    def stamp(self) -> dict[str, Any]:
        """What `write_stamp` stored. A folder without it, or in a newer format, is refused."""
        if not self.started:
            raise InputError(
                f"{self.folder} holds no {self.NOUN}: it has no {self.PLACE}/{self.PLACE}.json. "
                f"Give the folder that a {self.NOUN} wrote."
            )
        stamp = self.read(f"{self.PLACE}.json")
        if stamp["format"] > self.FORMAT_VERSION:
            raise InputError(
                f"{self.folder} was made by gridtool {stamp['gridtool']}, in a newer format. Upgrade gridtool."
            )
        return stamp

    def write_stamp(self, keys: dict[str, Any]) -> None:
        """Store `keys` with the format's and gridtool's versions."""
        self.write(f"{self.PLACE}.json", {**keys, "format": self.FORMAT_VERSION, "gridtool": __version__})

    def read(self, name: str) -> Any:
        """The content of a JSON file."""
        try:
            return json.loads(self.path(name).read_bytes())
        except ValueError as error:
            raise InputError(
                f"{self.path(name)} is damaged ({error}). Restore it, or choose another folder."
            ) from None

    def write(self, name: str, content: object) -> None:
        """Write a JSON file, whole or not at all."""
        self.write_text(name, json.dumps(content, indent=1))

    def write_text(self, name: str, text: str) -> None:
        """Write a text file, whole or not at all."""
        with replacing(self.path(name)) as scratch:
            scratch.write_text(text, encoding="utf-8")


def changed_keys(old: Any, new: Any, key: str = "") -> list[str]:
    """The dotted names of the entries in which two nested mappings differ.

    >>> changed_keys({"a": {"b": 1, "c": 2}}, {"a": {"b": 1}, "d": 3})
    ['a.c', 'd']
    """
    if isinstance(old, dict) and isinstance(new, dict):
        return [
            found
            for name in old | new
            for found in changed_keys(old.get(name), new.get(name), f"{key}.{name}")
        ]
    return [] if old == new else [key[1:]]
