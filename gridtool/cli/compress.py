"""`gridtool compress`."""

from pathlib import Path

import click

from gridtool.cli import _ensembles, _shared
from gridtool.ensembles import compress
from gridtool.lha import load


@click.command()
@_shared.pdf_set
@_shared.output
@click.option("--replicas", "count", default=100, show_default=True, metavar="N", help="How many to keep.")
@_ensembles.seed
@_shared.force
@_shared.as_json
def command(source: str, output: Path, count: int, seed: int, force: bool, as_json: bool) -> None:
    """Keep the subset of replicas that is most like them all."""
    _ensembles.check_paths([source], output, force)
    pdf = load(source)
    result = compress(pdf, count, seed=seed)
    _ensembles.show(result, _ensembles.save(result.pdf, [pdf], output, force, seed), as_json)
