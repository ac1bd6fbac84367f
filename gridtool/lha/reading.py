"""Reading a set."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from gridtool.common.errors import InputError
from gridtool.common.settings import validate
from gridtool.common.threads import usable_cores
from gridtool.lha.block import Grid, joined, same_knots
from gridtool.lha.datfile import parse_grid, sections
from gridtool.lha.lookup import SetFiles, find
from gridtool.lha.metadata import GLUON, Metadata, parse_header
from gridtool.lha.pdfset import PDFSet, member_metadata

_MOST_THREADS = 4


def read_metadata(files: SetFiles) -> tuple[Metadata, int]:
    """A set's metadata, and the number of members that it declares."""
    metadata = validate(Metadata, parse_header(files.read(files.info), files.info), files.info)
    if metadata.num_members is None:
        raise InputError(f"{files.info} has no NumMembers. Add it, counting member 0, or restore the file.")
    return metadata, metadata.num_members


def require_members(files: SetFiles, declared: int, members: Sequence[int]) -> None:
    """Refuse members that the set does not declare, or whose files are missing."""
    if not len(members) or min(members) < 0 or max(members) >= declared:
        raise InputError(
            f"{files.name} has members 0 to {declared - 1}. Choose among those, not {list(members)}."
        )
    if missing := sorted(set(members) - files.present()):
        others = f", as are {len(missing) - 1} more" if len(missing) > 1 else ""
        raise InputError(
            f"{files.member(missing[0])} is missing{others}: {files.info.name} has NumMembers: {declared}. "
            "Restore the files, correct NumMembers, or ask only for members that are there."
        )


def parse_member(content: bytes, metadata: Metadata, path: Path) -> tuple[dict[str, Any], Grid]:
    """The header keys and the blocks of a member, which must agree with the metadata."""
    parts = sections(content)
    grid = parse_grid(parts, path)
    keys = parse_header(parts[0], path)
    info = member_metadata(metadata, keys, path)
    if info.flavors is not None and {pid or GLUON for pid in info.flavors} != set(grid[0].pids):
        raise InputError(
            f"{path} has the flavours {list(grid[0].pids)}, and Flavors lists {list(info.flavors)}. "
            "Correct Flavors, or restore the file."
        )
    # A file cut just after a block is well formed: only QMax tells, and published ones are rounded.
    if grid[-1].q[-1] < (info.q_max or 0) / 2:
        raise InputError(
            f"{path} is truncated: its blocks end at Q = {grid[-1].q[-1]:g} GeV, and QMax is {info.q_max:g}. "
            "Restore the file, or correct QMax."
        )
    return keys, grid


def gathered(read: Callable[[int], Grid], numbers: Sequence[int]) -> list[Grid]:
    """The members `read(number)`, joined, without those that are empty. None is ever held twice.

    Threads read them, since numpy releases the interpreter meanwhile.
    """
    start, first = next(((row, grid) for row, grid in enumerate(map(read, numbers)) if grid), (0, ()))
    if not first:
        return []
    numbers = numbers[start:]
    stack = tuple(replace(block, xf=np.empty((len(numbers), *block.xf.shape[1:]))) for block in first)

    def fill(row: int) -> Grid | None:
        """Put a member straight in its place, unless it has knots of its own."""
        grid = read(numbers[row]) if row else first
        if not same_knots(grid, stack):
            return grid
        for block, own in zip(stack, grid, strict=True):
            block.xf[row] = own.xf[0]
        return None

    # Freeing one large array makes glibc keep later scratch memory, instead of faulting it in per member.
    np.empty(30 << 20, np.uint8)
    with ThreadPoolExecutor(min(usable_cores(), _MOST_THREADS)) as pool:
        odd = list(pool.map(fill, range(len(numbers))))
    grids: list[Grid] = []
    for placed, run in groupby(range(len(odd)), lambda row: odd[row] is None):
        rows = list(run)
        own = [tuple(replace(block, xf=block.xf[rows[0] : rows[-1] + 1]) for block in stack)]
        grids += own if placed else [grid for row in rows if (grid := odd[row])]
    return joined(grids)


def as_set(source: PDFSet | str | Path, members: Sequence[int] | None = None) -> PDFSet:
    """A set that is in memory, whole; or else the `members` of one that `load` finds."""
    return source if isinstance(source, PDFSet) else load(source, members)


def load(set: str | Path, members: Sequence[int] | None = None) -> PDFSet:
    """Read a set from its folder, `.tar.gz` or name: all its members, or only `members`, in that order."""
    files = find(set)
    metadata, declared = read_metadata(files)
    numbers = tuple(range(declared) if members is None else map(int, members))
    require_members(files, declared, numbers)
    headers = {}

    def read(number: int) -> Grid:
        path = files.member(number)
        headers[number], grid = parse_member(files.read(path), metadata, path)
        return grid

    blocks, *others = gathered(read, numbers)
    keys = [headers[number] for number in numbers]
    return PDFSet(
        files.name, metadata, blocks, keys, others, None if numbers == tuple(range(declared)) else numbers
    )
