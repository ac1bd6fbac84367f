"""Files that appear whole or not at all, and the files that ship with the package."""

import glob
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name[:50]}.{uuid.uuid4().hex}.partial{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        if error.filename in (None, os.fspath(scratch)):
            error.filename = os.fspath(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def left_overs(path: Path) -> list[Path]:
    """The scratch files of `replacing(path)`: those of killed runs, if nothing else is writing `path`."""
    return list(path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 32}.partial*"))


def shipped(relative: str) -> Path:
    """A path under `theory/`, `data/` or `share/runcards/`, in a wheel or in a checkout."""
    in_wheel = _PACKAGE / "_shipped"
    return (in_wheel if in_wheel.is_dir() else _PACKAGE.parent) / relative
