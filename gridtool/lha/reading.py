"""Reading a set."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gridtool.common.errors import InputError
from gridtool.common.settings import validate
from gridtool.common.threads import usable_cores
from gridtool.lha.block import Grid, joined, one_member, same_knots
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


def _read_members(
    files: SetFiles, metadata: Metadata, numbers: Sequence[int]
) -> tuple[Sequence[dict[str, Any]], list[Grid]]:
    """The members' keys and grids. Threads parse them, since numpy releases the interpreter meanwhile."""

    def parse(number: int) -> tuple[dict[str, Any], Grid]:
        path = files.member(number)
        return parse_member(files.read(path), metadata, path)

    first_keys, first = parse(numbers[0])
    stack = tuple(replace(block, xf=np.empty((len(numbers), *block.xf.shape[1:]))) for block in first)

    def fill(row: int) -> tuple[dict[str, Any], Grid]:
        """Put a member straight in its place, unless it has knots of its own."""
        keys, grid = parse(numbers[row]) if row else (first_keys, first)
        if not same_knots(grid, stack):
            return keys, grid
        for block, own in zip(stack, grid, strict=True):
            block.xf[row] = own.xf[0]
        return keys, ()

    # Freeing one large array makes glibc keep later scratch memory, instead of faulting it in per member.
    np.empty(30 << 20, np.uint8)
    with ThreadPoolExecutor(min(usable_cores(), _MOST_THREADS)) as pool:
        keys, odd = zip(*pool.map(fill, range(len(numbers))), strict=True)
    if not any(odd):
        return keys, [stack]
    return keys, joined([grid or one_member(stack, row) for row, grid in enumerate(odd)])


def load(set: str | Path, members: Sequence[int] | None = None) -> PDFSet:
    """Read a set from its folder, `.tar.gz` or name: all its members, or only `members`, in that order."""
    files = find(set)
    metadata, declared = read_metadata(files)
    numbers = tuple(range(declared) if members is None else map(int, members))
    require_members(files, declared, numbers)
    keys, (blocks, *others) = _read_members(files, metadata, numbers)
    return PDFSet(
        files.name, metadata, blocks, keys, others, None if numbers == tuple(range(declared)) else numbers
    )
