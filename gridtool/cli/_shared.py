"""Options and output that commands share."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import click
import numpy as np

from gridtool.common.notebook import text_table

PATH = click.Path(path_type=Path)

runcard = click.argument("runcard", type=PATH, required=False)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
output = click.option("-o", "--output", required=True, type=PATH, metavar="DIR", help="The folder to write.")
force = click.option("--force", is_flag=True, help="Replace what gridtool wrote there before.")
theory = click.option("--theory", type=PATH, metavar="DIR", help="A theory folder in NNPDF's layout.")
epochs = click.option("--epochs", type=click.IntRange(1), help="The most epochs that a replica trains for.")
runcard_seed = click.option("--seed", type=click.IntRange(0), help="Replaces all the runcard's seeds.")
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Train on the workers of this Dask scheduler."
)


def print_json(result: dict[str, object]) -> None:
    """Print a result, whose values may be arrays, as strict JSON."""
    click.echo(json.dumps(result, default=lambda value: np.asarray(value).tolist(), allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print aligned columns of plain text, never cut to the terminal's width."""
    click.echo(text_table([header, *rows]))
