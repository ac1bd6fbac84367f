"""`gridtool grid`: PineAPPL grids."""

from itertools import pairwise
from pathlib import Path

import click

from gridtool.cli import _shared


@click.group()
def command() -> None:
    """Make PineAPPL grids for Z, W and Higgs production."""


@command.command()
@click.argument("card")
@click.option(
    "-o", "--output", required=True, type=_shared.PATH, metavar="FILE", help="NAME.pineappl.lz4, to write."
)
@click.option("--precision", type=float, help="The relative integration error of each bin, such as 1e-3.")
@click.option("--seed", type=int, help="Fixes all randomness.")
@_shared.force
@_shared.as_json
def make(
    card: str, output: Path, precision: float | None, seed: int | None, force: bool, as_json: bool
) -> None:
    """Calculate a grid at NLO in QCD. CARD is a YAML file, or the name of a shipped grid, such as Z_14TEV.

    If a bin misses the precision, the grid is still written, and the exit status is 1.
    """
    from gridtool.processes.lhc import GridCard, make_grid

    options = {
        key: value for key, value in {"precision": precision, "seed": seed}.items() if value is not None
    }
    made = make_grid(GridCard.read(card).changed(**options), output, force=force)
    bins = made.card.bins
    if as_json:
        _shared.print_json(
            {
                "file": str(made.path),
                "variable": bins.variable,
                "edges": bins.edges,
                "integration_errors": made.errors,
                "points": made.points,
                "converged": made.converged,
            }
        )
    else:
        rows = zip(pairwise(bins.edges), made.errors, made.points, strict=True)
        _shared.print_table(
            (bins.variable, "integration error", "points"),
            [(f"{low:g} to {high:g}", f"{error:.4%}", f"{points:,}") for (low, high), error, points in rows],
        )
        click.echo(f"Wrote {made.path}.")
    if not made.converged:
        raise SystemExit(1)
