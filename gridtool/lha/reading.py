"""Reading a set."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gridtool.common.errors import InputError
from gridtool.common.settings import validate
from gridtool.lha.block import Grid, joined
from gridtool.lha.datfile import parse_grid, sections
from gridtool.lha.lookup import SetFiles, find
from gridtool.lha.metadata import GLUON, Metadata, parse_header
from gridtool.lha.pdfset import PDFSet, member_metadata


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


def parse_member(parts: list[bytes], metadata: Metadata, path: Path) -> tuple[dict[str, Any], Grid]:
    """The header keys and the blocks of a member, from its `sections`; they must agree with the metadata."""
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


def load(set: str | Path, members: Sequence[int] | None = None) -> PDFSet:
    """Read a set from its folder, `.tar.gz` or name: all its members, or only `members`, in that order."""
    files = find(set, members)
    metadata, declared = read_metadata(files)
    numbers = tuple(range(declared) if members is None else map(int, members))
    require_members(files, declared, numbers)
    paths = map(files.member, numbers)
    keys, grids = zip(*(parse_member(sections(files.read(p)), metadata, p) for p in paths), strict=True)
    blocks, *others = joined(grids)
    return PDFSet(
        files.name, metadata, blocks, keys, others, None if numbers == tuple(range(declared)) else numbers
    )
