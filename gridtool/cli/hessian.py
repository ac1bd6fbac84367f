"""`gridtool hessian`."""

from pathlib import Path

import click

from gridtool.cli import _ensembles, _shared
from gridtool.ensembles import hessian
from gridtool.lha import load


@click.command("hessian")
@_ensembles.pdf_set
@_shared.output
@click.option(
    "--eigenvectors", type=int, metavar="N", help="How many.  [default: the fewest that are enough]"
)
@click.option(
    "--tolerance", default=0.01, show_default=True, metavar="T", help="The share of a width that may be lost."
)
@click.option("--positive", is_flag=True, help="Make members that are never negative.")
@_shared.force
@_shared.as_json
def command(
    source: str,
    output: Path,
    eigenvectors: int | None,
    tolerance: float,
    positive: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Convert replicas to symmetric eigenvectors, or reduce a Hessian set.

    Without --eigenvectors it takes the fewest that keep 95% of the widths to the tolerance.
    """
    _ensembles.check_paths([source], output, force)
    pdf = load(source)
    result = hessian(pdf, eigenvectors, tolerance=tolerance, positive=positive)
    _ensembles.show(result, _ensembles.save(result.pdf, [pdf], output, force), as_json)
