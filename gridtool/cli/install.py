"""`gridtool install`."""

from pathlib import Path

import click

from gridtool.cli import _shared
from gridtool.lha import install


@click.command()
@_shared.pdf_set
@click.option(
    "--into", type=_shared.PATH, metavar="DIR", help="By default, the first writable folder on LHAPDF's path."
)
@click.option("--index", type=click.IntRange(min=1), metavar="N", help="Another SetIndex for the copy.")
@_shared.force
@_shared.as_json
def command(source: str, into: Path | None, index: int | None, force: bool, as_json: bool) -> None:
    """Put a set where LHAPDF finds it, with a line in pdfsets.index for MadGraph.

    SET is a folder, a .tar.gz or a name.
    """
    done = install(source, into, index=index, force=force)
    if as_json:
        where = {"folder": str(done.folder), "index_file": str(done.index_file)}
        _shared.print_json({"name": done.folder.name, "index": done.index, **where})
    else:
        click.echo(f"{done.folder} is number {done.index} in {done.index_file} (MadGraph's lhaid).")
