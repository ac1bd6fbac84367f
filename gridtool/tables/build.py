"""Writing a theory folder of FK tables that PineAPPL and n3fit read."""

import json
import logging
import shutil
from collections.abc import Iterable
from pathlib import Path

from gridtool.common.cache import file_digest
from gridtool.common.errors import InputError
from gridtool.common.files import replacing
from gridtool.common.folders import claimed, discard, lock_file, swap_folder
from gridtool.common.progress import progress
from gridtool.tables.cfactors import cfactor_name
from gridtool.tables.files import SUFFIX, table_name
from gridtool.tables.lookup import CARD_FILE
from gridtool.tables.stamp import STAMP_FILE, read_stamp, versions
from gridtool.tables.theory import Theory
from gridtool.tables.writing import write_table

_log = logging.getLogger(__name__)
_SCRATCH = ".*.partial*"


def build_theory(
    source: Theory,
    names: Iterable[str],
    cfactors: Iterable[tuple[str, str]],
    folder: str | Path,
    *,
    force: bool = False,
    origin: str | None = None,
) -> Theory:
    """Write these tables and `(kind, table name)` C-factors of `source` as a folder of FK tables.

    `theory.yaml` comes last, so an unfinished folder is no theory. Run again with the same inputs, this
    writes only what is missing. With `force`, a folder that it wrote before is replaced once the new one
    is whole. The folder records `origin` as its source, or else the path of `source`.
    """
    folder = Path(folder).resolve()
    names, cfactors = sorted(set(names)), sorted(set(cfactors))
    source.require(names, cfactors)
    for kind, name in cfactors:
        source.cfactor(kind, name)
    inputs = {f"fastkernel/{name}{SUFFIX}": source.table_path(name) for name in names}
    inputs |= {f"cfactor/{cfactor_name(*key)}": source.cfactor_path(*key) for key in cfactors}
    inputs[CARD_FILE] = source.card_path
    hashes = {relative: file_digest(path) for relative, path in inputs.items()}
    stamp = {**versions(), "source": origin or str(source.folder.resolve()), "inputs": hashes}
    with claimed(folder):
        target = _target(folder, stamp, force)
        with replacing(target / STAMP_FILE) as scratch:
            scratch.write_text(json.dumps(stamp, indent=1) + "\n")
        _write_missing(source, inputs, cfactors, target)
        if target != folder:
            _refuse_foreign_files(folder)
            swap_folder(target, folder)
    return Theory(folder)


def _target(folder: Path, stamp: dict, force: bool) -> Path:
    """Where to build: in `folder`, or beside it if it holds a theory that is to be replaced."""
    previous = _previous_stamp(folder)
    target = folder
    if previous is not None and (force or not _continues(folder, previous, stamp)):
        if not force:
            raise InputError(
                f"{folder} holds a theory built from other inputs or versions. "
                "Choose another folder, or replace it with --force."
            )
        _refuse_foreign_files(folder)
        target = folder.with_name(f".{folder.name}.new")
        if (beside := _previous_stamp(target)) is not None and not _continues(target, beside, stamp):
            discard(target, folder)
    return target


def _previous_stamp(folder: Path) -> dict | None:
    """The stamp of an earlier build, or None if the folder is free. Any other folder is refused."""
    stamp = read_stamp(folder)
    others = (path for path in folder.glob("*") if not path.match(_SCRATCH) and path != lock_file(folder))
    if stamp is None and (any(others) or folder.is_file()):
        raise InputError(
            f"{folder} exists and is not a theory that gridtool built, so it is left as it is, "
            "even with --force. Choose another folder."
        )
    return stamp


def _continues(folder: Path, previous: dict, stamp: dict) -> bool:
    """Whether two builds are the same, but for inputs that were not yet used and may have been mended."""
    before, now = previous.get("inputs", {}), stamp["inputs"]
    used = [name for name in now if name == CARD_FILE or (folder / name).exists()]
    same_code = versions().items() <= previous.items()
    return same_code and before.keys() == now.keys() and all(before[name] == now[name] for name in used)


def _refuse_foreign_files(folder: Path) -> None:
    ours = {STAMP_FILE, *(read_stamp(folder) or {}).get("inputs", ())}
    for path in sorted(folder.rglob("*")):
        foreign = path.relative_to(folder).as_posix() not in ours and not path.match(_SCRATCH)
        if foreign and not path.is_dir():
            raise InputError(
                f"{path} was not written by gridtool, and replacing {folder} would lose it. "
                "Move it away, or choose another folder."
            )


def _write_missing(
    source: Theory, inputs: dict[str, Path], cfactors: list[tuple[str, str]], target: Path
) -> None:
    """Write each file that `target` lacks from its input, in order."""
    for leftover in target.rglob(_SCRATCH):
        leftover.unlink()
    missing = {
        target / relative: path for relative, path in inputs.items() if not (target / relative).exists()
    }
    if len(missing) < len(inputs):
        _log.info("%s already has %d of its %d files.", target, len(inputs) - len(missing), len(inputs))
    card = source.card.model_dump_json(by_alias=True)
    total, done = sum(path.stat().st_size for path in missing.values()), 0
    with progress("Building FK tables") as show:
        for output, path in missing.items():
            name = table_name(output)
            show(done / total, name)
            done += path.stat().st_size
            if output.name.endswith(SUFFIX):
                table = source.table(name)
                for kind in (kind for kind, other in cfactors if other == name):
                    source.cfactor(kind, name, table.bins)
                if path.parent.name == "grids":
                    metadata = {"theory_card": card, "grid_sha256": file_digest(path)}
                    write_table(table, source.card.q0, output, path, metadata)
                    continue
            with replacing(output) as scratch:
                shutil.copyfile(path, scratch)
