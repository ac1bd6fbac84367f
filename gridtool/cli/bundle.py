"""`gridtool bundle`."""

from pathlib import Path

import click

from gridtool.cli import _ensembles, _shared
from gridtool.ensembles import bundle, bundle_notes
from gridtool.lha import load


@click.command()
@_shared.pdf_set
@click.argument("varied", nargs=2, metavar="DOWN UP")
@_shared.output
@click.option(
    "--members",
    type=(int, int),
    default=(0, 0),
    metavar="J K",
    help="The members of DOWN and UP.  [default: 0 0]",
)
@_shared.force
@_shared.as_json
def command(
    source: str, varied: tuple[str, str], output: Path, members: tuple[int, int], force: bool, as_json: bool
) -> None:
    """Add two members with a lower and a higher alpha_s to a set, as +as."""
    _ensembles.check_paths([source, *varied], output, force)
    inputs = [load(source), *(load(name, [number]) for name, number in zip(varied, members, strict=True))]
    made = bundle(*inputs)
    _ensembles.show(made, _ensembles.save(made, inputs, output, force), as_json, bundle_notes(made))
