"""`gridtool get`."""

from urllib.parse import unquote

import click

from gridtool.cli import _shared
from gridtool.common.archives import archive_stem
from gridtool.common.errors import InputError


@click.command()
@click.argument("name")
@click.option("--from", "url", metavar="URL", help="An archive, or a folder of archives, to fetch it from.")
@click.option("--sha256", metavar="HEX", help="Refuse an archive that has another checksum.")
@click.option("--force", is_flag=True, help="Replace what was fetched under this name before.")
@_shared.as_json
def command(name: str, url: str | None, sha256: str | None, force: bool, as_json: bool) -> None:
    """Fetch a published set, or one of NNPDF's theories.

    NAME is a set's name, theory_ID, or the address of an archive that is named after either.
    Afterwards the name works as SET, or with --theory, in every command.
    """
    from gridtool.lha import get_set
    from gridtool.tables import get_theory, theory_id

    if "://" in name:
        file = unquote(name.partition("?")[0].rpartition("/")[2])
        if url is not None or archive_stem(file) == file:
            raise InputError(f"Give an archive's address alone, or a name with --from URL, not '{name}'.")
        name, url = archive_stem(file), name
    is_set = theory_id(name) is None
    got = (get_set if is_set else get_theory)(name, url, sha256=sha256, force=force)
    kind = "set" if is_set else "theory"
    if as_json:
        where = {"folder": str(got.folder), "url": got.url, "sha256": got.sha256}
        _shared.print_json({"name": got.folder.name, "kind": kind, **where})
    else:
        click.echo(f"The {kind} {got.folder.name} is in {got.folder}.\nSHA-256: {got.sha256}")
