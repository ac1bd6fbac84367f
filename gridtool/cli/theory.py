"""`gridtool theory`: theory folders."""

from pathlib import Path

import click

from gridtool.cli import _shared


@click.group()
def command() -> None:
    """Work with theory folders."""


@command.command()
@click.argument("runcard", type=_shared.PATH)
@_shared.output
@_shared.theory
@_shared.force
@_shared.as_json
def build(runcard: Path, output: Path, theory: Path | None, force: bool, as_json: bool) -> None:
    """Write the FK tables and C-factors that RUNCARD needs, from a theory's grids.

    PineAPPL and n3fit read the tables. An interrupted build resumes when it is run again.
    """
    from gridtool.fit import read_runcard
    from gridtool.likelihood import required_tables
    from gridtool.tables import build_theory

    settings = read_runcard(runcard)
    source = settings.override(theory=theory).theory_folder()
    names, cfactors = required_tables(settings.selection)
    built = build_theory(source, names, cfactors, output, force=force)
    counts = {"tables": len(set(names)), "cfactors": len(set(cfactors))}
    if as_json:
        _shared.print_json({"folder": str(built.folder), **counts})
    else:
        click.echo(f"{output} has {counts['tables']} FK tables and {counts['cfactors']} C-factors.")
