"""`gridtool methods`."""

from pathlib import Path

import click

from gridtool.cli import _shared


@click.command()
@click.option("--toy", is_flag=True, help="Use the toy model of two PDFs and four parameters.")
@_shared.output
@click.option("--replicas", type=click.IntRange(2), help="Of the network; by default 256 for the toy.")
@click.option("--datasets", type=click.IntRange(2), help="For the toy's coverage; by default 200.")
@click.option("--seed", type=click.IntRange(0), help="Of the data and of every method; by default 1.")
@_shared.force
@_shared.as_json
def command(toy: bool, output: Path, force: bool, as_json: bool, **options: int | None) -> None:
    """Compare uncertainty methods on one likelihood: Hessian, resampling, HMC, nested sampling and networks.

    Exits with 1 if any band is not sound. Run the same command again to resume a study that was stopped.
    """
    from gridtool.report.toy import write_toy_report
    from gridtool.studies.toy import toy_methods

    if not toy:
        raise click.UsageError("Add --toy.")
    given = {key: value for key, value in options.items() if value is not None}
    result = toy_methods(output, force=force, **given)
    report = write_toy_report(result)
    if as_json:
        _shared.print_json({**result.as_dict(), "report": str(report.path)})
    else:
        click.echo(f"{result}\n\n{report}")
    if result.problems:
        raise SystemExit(1)
