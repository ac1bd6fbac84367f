"""Finding a set's files: in a folder, in an archive, or by name on LHAPDF's search path."""

import importlib
import lzma
import os
import re
import shutil
import sys
import tarfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from gridtool.common.errors import InputError, did_you_mean


def member_file(name: str, member: int) -> str:
    """The name of a member's file."""
    return f"{name}_{member:04d}.dat"


def member_number(name: str, file: str) -> int | None:
    """The number of the member that a file of the set `name` holds, if it holds one."""
    match = re.fullmatch(re.escape(name) + r"_(\d{4,})\.dat", file)
    return int(match[1]) if match else None


@dataclass(frozen=True)
class SetFiles:
    """The files of the set `name` in `folder`. For an archive, `unpacked` has their contents by file name."""

    name: str
    folder: Path
    unpacked: Mapping[str, bytes] | None = None

    @property
    def info(self) -> Path:
        """The path of the `.info` file."""
        return self.folder / f"{self.name}.info"

    def member(self, number: int) -> Path:
        """The path of a member's file."""
        return self.folder / member_file(self.name, number)

    def present(self) -> set[int]:
        """The numbers of the members that have a file."""
        files = [path.name for path in self.folder.iterdir()] if self.unpacked is None else self.unpacked
        return {number for file in files if (number := member_number(self.name, file)) is not None}

    def read(self, path: Path) -> bytes:
        """The content of one of the set's files."""
        try:
            return path.read_bytes() if self.unpacked is None else self.unpacked[path.name]
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the file.") from None


def lhapdf_folders() -> list[Path] | None:
    """LHAPDF's own search path, or None if its module does not import."""
    try:
        return [Path(folder) for folder in importlib.import_module("lhapdf").paths()]
    except (ImportError, AttributeError):
        return None


def search_path() -> Iterator[Path]:
    """The folders in which names are looked up. As in LHAPDF, a final `::` leaves out its own folders."""
    listed = os.environ.get("LHAPDF_DATA_PATH") or os.environ.get("LHAPATH", "")
    yield from (Path(folder).expanduser() for folder in listed.split(os.pathsep) if folder)
    if listed.endswith("::"):
        return
    yield from lhapdf_folders() or ()
    if program := shutil.which("lhapdf-config"):
        yield Path(program).resolve().parents[1] / "share" / "LHAPDF"
    yield Path(sys.prefix) / "share" / "LHAPDF"


def find(source: str | Path, members: Collection[int] | None = None) -> SetFiles:
    """The files of a set, given its folder, archive or name. Of an archive, only `members` are kept."""
    path = Path(source).expanduser()
    if path.is_file():
        return SetFiles(path.stem, path.parent) if path.suffix == ".info" else _unpack(path, members)
    if path.is_dir():
        names = [info.stem for info in path.glob("[!.]*.info")]
        if len(names) == 1 or path.resolve().name in names:
            return SetFiles(names[0] if len(names) == 1 else path.resolve().name, path)
    is_name = len(path.parts) == 1 and os.sep not in str(source)
    folders = []
    for folder in search_path() if is_name else ():
        if (folder / path / f"{path}.info").is_file():
            return SetFiles(path.name, folder / path)
        folders.append(folder)
    if path.is_dir():
        raise InputError(
            f"{path} has no {path.resolve().name}.info, so it is not a set, or not a finished one. "
            "Give the folder that holds the .info and .dat files."
        )
    if not is_name:
        raise InputError(f"{path} does not exist. Give a set's folder, its .tar.gz or its name.")
    known = [info.stem for folder in folders for info in folder.glob("*/*.info")]
    raise InputError(
        f"There is no set '{source}' here or in {', '.join(dict.fromkeys(map(str, folders)))}."
        f"{did_you_mean(path.name, known)} Give its folder or .tar.gz, or add its parent to LHAPDF_DATA_PATH."
    )


def _unpack(archive: Path, members: Collection[int] | None) -> SetFiles:
    """Read an archive into memory in one pass; nothing in it is ever written to disk."""
    contents: dict[PurePosixPath, bytes] = {}
    try:
        with tarfile.open(archive) as tar:
            for entry in tar:
                path = PurePosixPath(entry.name)
                number = member_number(path.name.rpartition("_")[0], path.name)
                wanted = path.suffix == ".info" if number is None else members is None or number in members
                if entry.isfile() and not path.name.startswith("."):
                    file = tar.extractfile(entry) if wanted else None
                    contents[path] = file.read() if file else b""
            if tar.fileobj:
                tar.fileobj.read(1 << 24)  # the checksum comes after the last file
    except (tarfile.TarError, EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        cause = str(error).splitlines()[0].rstrip(":")
        raise InputError(
            f"{archive} is not a whole tar archive ({cause}). Give a set's folder, or copy its .tar.gz again."
        ) from None
    infos = [path for path in contents if path.suffix == ".info"]
    if len(infos) != 1:
        raise InputError(f"{archive} holds {len(infos)} sets, not one. Unpack it and give one set's folder.")
    folder = infos[0].parent
    files = {path.name: content for path, content in contents.items() if path.parent == folder}
    return SetFiles(infos[0].stem, archive / str(folder).lstrip("/"), files)
