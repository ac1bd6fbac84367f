"""`gridtool report`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from gridtool.cli import _shared
from gridtool.report import COLOURINGS, SQRT_S, Study, check_report, write_report


def study_options(function: Callable[..., None]) -> Callable[..., None]:
    """The arguments that `report` and `plot` share."""
    for option in (
        _shared.force,
        click.option(
            "--sqrt-s",
            default=SQRT_S,
            metavar="GEV",
            help="The collider energy of the luminosities and the plane; by default 14000.",
        ),
        click.option(
            "--colour",
            "--color",
            type=click.Choice(COLOURINGS, case_sensitive=False),
            help="Colour a fit's replicas in the plane by this chi2.",
        ),
        click.option(
            "--grid",
            "grids",
            nargs=2,
            metavar="X Y",
            help="The plane's axes, as for xsec; by default Z and H.",
        ),
        _shared.theory,
        click.option(
            "--runcard", type=_shared.PATH, help="The data to compare with; by default the first fit's."
        ),
        click.option(
            "-o", "--output", required=True, type=_shared.PATH, metavar="FILE", help="The file to write."
        ),
        click.argument("sets", nargs=-1, required=True, metavar="SET..."),
    ):
        function = option(function)
    return function


@click.command()
@study_options
@click.option(
    "--q", type=float, multiple=True, metavar="GEV", help="A scale; repeat for more. By default 1.65 and 100."
)
@_shared.as_json
def command(output: Path, force: bool, as_json: bool, **options: Any) -> None:
    """Compare sets in one HTML file, which opens with a verdict on their health.

    Ratios are to the first SET. Each figure is also saved as PDF and CSV, in NAME_figures beside NAME.html.
    """
    check_report(output, force)
    report = write_report(Study(**options), output, force=force)
    _shared.warn(report.notes)
    if as_json:
        verdicts = [verdict.as_dict() for verdict in report.verdicts]
        places = {"report": str(report.path), "figures": str(report.figures)}
        _shared.print_json({**places, "verdicts": verdicts, "warnings": report.notes})
    else:
        click.echo(report)
