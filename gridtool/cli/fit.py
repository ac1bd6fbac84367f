"""`gridtool fit`."""

import logging
from dataclasses import asdict
from pathlib import Path

import click

from gridtool.cli import _shared
from gridtool.fit import fit
from gridtool.report import write_fit_report

_log = logging.getLogger(__name__)


@click.command()
@_shared.runcard
@_shared.output
@_shared.theory
@click.option("--replicas", type=click.IntRange(min=1), help="How many replicas the set has.")
@click.option("--epochs", type=click.IntRange(min=1), help="The most epochs that a replica trains for.")
@click.option("--seed", type=click.IntRange(min=0), help="Replaces all the runcard's seeds.")
@_shared.scheduler
@_shared.force
@_shared.as_json
def command(
    runcard: Path | None,
    output: Path,
    theory: Path | None,
    replicas: int | None,
    epochs: int | None,
    seed: int | None,
    scheduler: str | None,
    force: bool,
    as_json: bool,
) -> None:
    """Fit neural-network replicas to data, and write them as an LHAPDF6 set.

    RUNCARD is in gridtool's form or n3fit's; without one, the world's DIS data are fitted with the tables that ship.
    Run the same command again to resume a fit that was stopped.
    """
    result = fit(
        runcard,
        output=output,
        theory=theory,
        replicas=replicas,
        epochs=epochs,
        seed=seed,
        force=force,
        scheduler=scheduler,
    )
    report = write_fit_report(result.folder)
    for note in report.notes:
        _log.warning(note)
    if as_json:
        _shared.print_json(asdict(result.summary))
    else:
        click.echo(f"{result}\n{report}")
