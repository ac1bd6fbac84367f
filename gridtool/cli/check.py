"""`gridtool check`."""

import click

from gridtool.cli import _shared
from gridtool.lha import check


@click.command()
@_shared.pdf_set
@_shared.as_json
def command(source: str, as_json: bool) -> None:
    """Check a set's format, metadata, members and sum rules.

    SET is a folder, a .tar.gz or a name. The exit status is 1 if there is a problem; warnings pass.
    """
    report = check(source)
    if as_json:
        _shared.print_json({"ok": report.ok, "problems": report.problems, "warnings": report.warnings})
    else:
        click.echo(report)
    if not report.ok:
        raise SystemExit(1)
