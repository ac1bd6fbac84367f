"""`gridtool hessian`."""

from pathlib import Path

import click

from gridtool.cli import _ensembles, _shared
from gridtool.common.cache import file_digest
from gridtool.ensembles import hessian
from gridtool.lha import load


@click.command()
@_shared.pdf_set
@_shared.output
@click.option(
    "--eigenvectors", type=int, metavar="N", help="How many.  [default: the fewest that are enough]"
)
@click.option(
    "--tolerance", default=0.01, show_default=True, metavar="T", help="The share of a width that may be lost."
)
@click.option(
    "--grid",
    "grids",
    multiple=True,
    metavar="FILE",
    help="Keep these cross sections: a PineAPPL file, or Z, H, WP or WM. Repeat for more.",
)
@click.option("--positive", is_flag=True, help="Make members that are never negative.")
@_shared.force
@_shared.as_json
def command(
    source: str,
    output: Path,
    eigenvectors: int | None,
    tolerance: float,
    grids: tuple[str, ...],
    positive: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Convert replicas to symmetric eigenvectors, or reduce a Hessian set.

    Without --eigenvectors it takes the fewest that keep 95% of the widths to the tolerance; with --grid,
    the fewest that keep the width of every bin.
    """
    _ensembles.check_paths([source], output, force)
    observables = []
    if grids:
        from gridtool.xsec import observable

        observables = [observable(grid) for grid in grids]
    pdf, hashes = load(source), {each.path.name: file_digest(each.path) for each in observables}
    result = hessian(pdf, eigenvectors, tolerance=tolerance, positive=positive, grids=observables)
    _ensembles.show(result, _ensembles.save(result.pdf, [pdf], output, force, files=hashes), as_json)
