"""`gridtool overfit`."""

import logging
from pathlib import Path

import click

from gridtool.cli import _shared

_log = logging.getLogger(__name__)


@click.command()
@click.argument("source", metavar="SET")
@_shared.theory
@click.option("--q", type=float, metavar="Q", help="The kinetic energy's scale in GeV; by default 1.65.")
@click.option("--seed", type=click.IntRange(min=0), default=1, help="The seed of the bootstrap.")
@_shared.as_json
def command(source: str, theory: Path | None, q: float | None, seed: int, as_json: bool) -> None:
    """The overfitting metric R_O of a fit, and the kinetic energy of any set.

    R_O is zero if the replicas know nothing of the noise in their validation data, and negative if they do.
    It needs the folder that `gridtool fit` wrote, and --theory only if that fit's theory has moved.
    """
    from gridtool.studies import overfit

    result = overfit(source, theory=theory, q=q, seed=seed)
    for note in result.notes:
        _log.warning(note)
    if as_json:
        _shared.print_json(result.summary())
    else:
        click.echo(result)
