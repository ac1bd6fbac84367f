"""The files of reports and figures: which may be replaced, and replacing them without loss."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from gridtool.common.errors import InputError
from gridtool.common.files import replacing
from gridtool.common.folders import claimed
from gridtool.report.plots import COLUMNS

FORMAT_VERSION = 1

_HEAD = 2000
# On the second line of matplotlib's own files. A paper that includes a figure has its stamp too.
_MATPLOTLIB_PDF = b"%\xac\xdc \xab\xba"


def stamp(kind: str) -> str:
    """What marks a file as gridtool's `report` or `figure`."""
    return f"gridtool {kind}, format {FORMAT_VERSION}"


def is_ours(path: Path, kind: str) -> bool:
    """Whether gridtool wrote this file as its `report` or `figure`, or as a figure's table."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(_HEAD)
        if path.suffix == ".csv":
            return head.startswith(",".join(COLUMNS).encode())
        if _MATPLOTLIB_PDF in head[:20]:
            head += file.read()
        elif head.startswith(b"%PDF"):
            return False
    found = re.search(rb"gridtool %b, format (\d+)" % kind.encode(), head)
    if found and int(found[1]) > FORMAT_VERSION:
        raise InputError(f"{path} was made by a newer gridtool. Upgrade gridtool, or choose another output.")
    return found is not None


def check_files(paths: Iterable[Path], kind: str, force: bool) -> None:
    """Raise an `InputError` unless all these files can be written. This changes nothing."""
    for path in paths:
        nearest = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
            raise InputError(f"{nearest} is not a folder that can be written to. Choose another output.")
        if os.path.lexists(path):
            if not is_ours(path, kind):
                raise InputError(
                    f"{path} exists and is not part of a gridtool {kind}, so --force does not replace it. "
                    "Choose another output, or remove it yourself."
                )
            if not force:
                raise InputError(
                    f"{path} exists already. Choose another output, or add --force to replace it."
                )


def figures_in(folder: Path) -> list[Path]:
    """The files that an earlier report left in its folder of figures."""
    pictures = [path for path in sorted(folder.glob("[!.]*.pdf")) if is_ours(path, "report")]
    tables = [path.with_suffix(".csv") for path in pictures]
    return pictures + [path for path in tables if is_ours(path, "report")]


def write_files(files: Mapping[Path, bytes], kind: str, force: bool) -> None:
    """Write all the files before any takes its place. The first of them appears last."""
    check_files(files, kind, force)
    with ExitStack() as stack:
        for path in files:
            stack.enter_context(claimed(path))
        check_files(files, kind, force)  # Another run may have written them meanwhile.
        for path, content in files.items():
            stack.enter_context(replacing(path)).write_bytes(content)
