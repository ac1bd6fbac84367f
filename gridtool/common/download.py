"""Downloads that are checked, unpacked and put in place whole, or not at all."""

import hashlib
import logging
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import platformdirs

from gridtool.common.archives import SUFFIXES, require_size, unpack
from gridtool.common.errors import InputError
from gridtool.common.folders import recover, scratch_folder, swap_folder
from gridtool.common.progress import progress

_log = logging.getLogger(__name__)
_SECONDS_OF_SILENCE = 60


@dataclass(frozen=True)
class Download:
    """The folder that a download became, and the address and SHA-256 of its archive."""

    folder: Path
    url: str
    sha256: str


def data_folder() -> Path:
    """Where downloads are kept: `GRIDTOOL_DATA`, or the user's data folder."""
    return Path(os.environ.get("GRIDTOOL_DATA") or platformdirs.user_data_path("gridtool")).expanduser()


def addresses(file: str, defaults: Sequence[str], url: str | None) -> list[str]:
    """Where to ask for `file`: at `url`, which is an archive or a folder of them, or else in `defaults`.

    >>> addresses("a+b.tgz", [], "https://example.org/sets")
    ['https://example.org/sets/a%2Bb.tgz']
    """
    if url is not None and not re.match(r"https?://", url, re.IGNORECASE):
        raise InputError(
            f"'{url}' is not an http:// or https:// address. "
            "An archive on this machine needs no download: give its path as SET or with --theory."
        )
    if url is not None and (url.endswith(SUFFIXES) or "?" in url):
        return [url]
    return [f"{folder.rstrip('/')}/{quote(file)}" for folder in (defaults if url is None else [url])]


def fetch(
    urls: Sequence[str],
    target: Path,
    accept: Callable[[Path, str], Path],
    *,
    sha256: str | None = None,
    force: bool = False,
    skip: Sequence[str] = (),
) -> Download:
    """Make `target` from the archive at the first of `urls` that has one.

    `accept(unpacked, url)` returns the folder to keep, or raises an `InputError`. `skip` is as in `unpack`.
    """
    if sha256 is not None and not re.fullmatch(r"[0-9a-f]{64}", sha256 := sha256.strip().lower()):
        raise InputError(f"'{sha256}' is not a SHA-256. Give its 64 hexadecimal digits.")
    recover(target)
    _require_free(target, force)
    with scratch_folder(target.with_name(f"{target.name}.download")) as scratch:  # The target may be a link.
        _require_free(target, force)
        archive, files = scratch / "archive", scratch / "files"
        url, found = _download(urls, archive)
        if sha256 not in (None, found):
            raise InputError(
                f"{url} has the SHA-256 {found}, not {sha256}. Check the address and the checksum. "
                "Nothing was installed."
            )
        try:
            unpack(archive, files, url, skip)
            new = accept(files, url)
        except InputError as error:
            raise InputError(f"{str(error).replace(str(files), url)} Nothing was installed.") from None
        _require_free(target, force)
        if target.is_symlink() or target.is_file():
            target.unlink()
        swap_folder(new, target)
    return Download(target, url, found)


def _require_free(target: Path, force: bool) -> None:
    if os.path.lexists(target) and not force:
        raise InputError(f"{target} is there already. Use it as {target.name}, or add --force to replace it.")


def _download(urls: Sequence[str], path: Path) -> tuple[str, str]:
    """Save the first of `urls` that arrives whole, and return that address and the file's SHA-256."""
    import requests
    import urllib3

    causes = []
    for url in urls:
        _log.info("Asking for %s", url)
        try:
            # Some servers label a .tar.gz as compressed in transit: the bytes are kept as they come.
            headers = {"Accept-Encoding": "identity"}
            with requests.get(url, headers=headers, stream=True, timeout=_SECONDS_OF_SILENCE) as response:
                if response.status_code != requests.codes.ok:
                    causes.append(f"{url}: the server answers {response.status_code} {response.reason}.")
                    continue
                total, checksum = response.raw.length_remaining, hashlib.sha256()
                with path.open("wb") as file, progress("Downloading") as show:
                    for chunk in response.raw.stream(1 << 16, decode_content=False):
                        require_size(max(total or 0, file.tell()), url)
                        file.write(chunk)
                        checksum.update(chunk)
                        show(file.tell() / total if total else 0, f"{file.tell() / 1e6:.1f} MB")
                return url, checksum.hexdigest()
        except requests.RequestException as error:
            causes.append(f"{url}: no answer ({_first_cause(error)}).")
        except urllib3.exceptions.HTTPError as error:
            causes.append(f"{url}: the download broke off ({_first_cause(error)}).")
    raise InputError(
        f"{' '.join(causes)} Check the name and the connection and try again, or give another address "
        "with --from. Nothing was installed."
    )


def _first_cause(error: BaseException) -> BaseException:
    earlier = error.__cause__ or error.__context__
    return _first_cause(earlier) if earlier else error
