"""Files that appear whole or not at all, and the files that ship with the package."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.partial{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        if error.filename in (None, os.fspath(scratch)):
            error.filename = os.fspath(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def swap_folder(new: Path, folder: Path, is_ours: Callable[[str], bool]) -> None:
    """Put `new`, from the same disk, in the place of `folder`, whose other files move into it.

    Those for whose names `is_ours` holds are removed, last of all; so is an emptied `.NAME.new` around `new`.
    """
    folder = folder.resolve()
    if folder.exists():
        kept = [path.name for path in folder.iterdir() if not is_ours(path.name)]
        old = Path(tempfile.mkdtemp(prefix=f".{folder.name}.old-", dir=folder.parent)) / folder.name
        try:
            folder.rename(old)
            new.rename(folder)
        finally:
            if not folder.exists():
                old.rename(folder)
            if not old.exists():
                old.parent.rmdir()
        for file in kept:
            (old / file).rename(folder / (f"{file}.old" if (folder / file).exists() else file))
        shutil.rmtree(old.parent)
    else:
        new.rename(folder)
    if new.parent.name == f".{new.name}.new" and not any(new.parent.iterdir()):
        new.parent.rmdir()


def shipped(relative: str) -> Path:
    """A path under `theory/`, `data/` or `share/runcards/`, in a wheel or in a checkout."""
    in_wheel = _PACKAGE / "_shipped"
    return (in_wheel if in_wheel.is_dir() else _PACKAGE.parent) / relative
