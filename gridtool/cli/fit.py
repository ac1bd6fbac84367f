"""`gridtool fit`."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from gridtool.cli import _shared
from gridtool.common.errors import InputError
from gridtool.fit import fit
from gridtool.report import write_fit_report

_log = logging.getLogger(__name__)


def _fit_form(runcard: Path | None, as_json: bool, **options: Any) -> None:
    from gridtool.report.compared import write_form_report
    from gridtool.studies.compared import fit_form

    result = fit_form(runcard, **options)
    report = write_form_report(result)
    for note in report.notes:
        _log.warning(note)
    if as_json:
        _shared.print_json(result.as_dict())
    else:
        click.echo(f"{result}\n{report}")
    if not result.ok:
        raise SystemExit(1)


@click.command()
@_shared.runcard
@_shared.output
@_shared.theory
@click.option(
    "--method",
    type=click.Choice(["network", "hessian", "resampling", "hmc", "nested"], case_sensitive=False),
    default="network",
    help="The neural network, which is the default, or a way to fit a functional form.",
)
@click.option("--replicas", type=click.IntRange(min=1), help="How many replicas the set has.")
@_shared.epochs
@_shared.runcard_seed
@_shared.scheduler
@_shared.force
@_shared.as_json
def command(
    runcard: Path | None,
    output: Path,
    theory: Path | None,
    method: str,
    replicas: int | None,
    epochs: int | None,
    seed: int | None,
    scheduler: str | None,
    force: bool,
    as_json: bool,
) -> None:
    """Fit neural-network replicas, or a functional form, to data, and write an LHAPDF6 set.

    RUNCARD is in gridtool's form or n3fit's; without one, the world's DIS data are fitted with the tables that ship.
    Run the same command again to resume a fit that was stopped. A result that is not sound exits with 1.
    """
    if method != "network":
        unused = {
            "--epochs": epochs,
            "--scheduler": scheduler,
            "--replicas": replicas if method == "hessian" else None,
        }
        if given := [name for name, value in unused.items() if value is not None]:
            raise InputError(f"{given[0]} has no effect with --method {method}. Leave it out.")
        options = {"theory": theory, "replicas": replicas, "seed": seed, "force": force}
        _fit_form(runcard, as_json, method=method, output=output, **options)
        return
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
