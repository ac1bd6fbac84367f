"""`gridtool chi2`."""

from pathlib import Path

import click

from gridtool import lha
from gridtool.cli import _shared
from gridtool.fit import read_runcard
from gridtool.likelihood import Chi2, Likelihood, compare


@click.command()
@_shared.pdf_set
@_shared.runcard
@_shared.theory
@click.option("--member", type=click.IntRange(0), default=0, metavar="K", help="The member; by default 0.")
@_shared.t0
@_shared.as_json
def command(
    source: str, runcard: Path | None, theory: Path | None, member: int, t0: str | None, as_json: bool
) -> None:
    """Experimental and t0 chi2 of one member of SET, to the central data that RUNCARD selects."""
    settings = read_runcard(runcard).override(theory=theory)
    tables = settings.theory_folder()
    pdf = lha.load(source, [member])
    t0 = t0 or settings.t0_set() or source
    reference = pdf if (t0, member) == (source, 0) else lha.load(t0, [0])
    result = compare(Likelihood(settings.data, tables, constraints=False), pdf, reference)

    _shared.warn(result.notes)
    if as_json:
        totals = {key: getattr(result.total, key) for key in ("points", "chi2_exp", "chi2_t0")}
        labels = {"set": pdf.name, "member": member, "t0": reference.name, "data": "central"}
        datasets = {name: vars(each) for name, each in result.datasets.items()}
        _shared.print_json({**totals, **labels, "warnings": result.notes, "datasets": datasets})
        return
    click.echo(f"{pdf.name}, member {member}, against the central data. t0 is {reference.name}, member 0.\n")
    header = ("dataset", "points", "chi2 exp", "per point", "chi2 t0", "per point")
    _shared.print_table(header, [_row(*item) for item in (*result.datasets.items(), ("total", result.total))])
    click.echo("\nThe total includes the correlations between datasets, so it is not the sum of the rows.")
    if runcard is None:
        click.echo("These are the default DIS data. For a fit's own, give its run/runcard.yml after the set.")


def _row(name: str, chi2: Chi2) -> list[str]:
    cells = ((f"{value:.1f}", f"{value / chi2.points:.3f}") for value in (chi2.chi2_exp, chi2.chi2_t0))
    return [name, str(chi2.points), *(cell for pair in cells for cell in pair)]
