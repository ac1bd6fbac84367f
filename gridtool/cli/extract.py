"""`gridtool extract`."""

import re
from pathlib import Path

import click

from gridtool.cli import _ensembles, _shared
from gridtool.common.errors import InputError
from gridtool.ensembles import extract
from gridtool.lha import load


def _numbers(words: tuple[str, ...]) -> list[int]:
    """The members that words such as `3`, `1-10` and `2,4` name."""
    numbers: set[int] = set()
    for word in " ".join(words).replace(",", " ").split():
        match = re.fullmatch(r"(\d{1,6})(?:-(\d{1,6}))?", word)
        if not match or not (span := range(int(match[1]), int(match[2] or match[1]) + 1)):
            raise InputError(f"'{word}' names no members. Give numbers and rising ranges, such as 3 7-10.")
        numbers.update(span)
    return sorted(numbers)


@click.command()
@_shared.pdf_set
@click.argument("members", nargs=-1, required=True, metavar="MEMBER...")
@_shared.output
@_shared.force
@_shared.as_json
def command(source: str, members: tuple[str, ...], output: Path, force: bool, as_json: bool) -> None:
    """Take members, such as 3 or 1-10, out of a set into a new one.

    One member becomes a set of its own. Several follow a member 0: their mean, or a Hessian set's centre.
    """
    numbers = _numbers(members)
    _ensembles.check_paths([source], output, force)
    pdf = load(source, numbers if len(numbers) == 1 else None)
    made = extract(pdf, [0] if len(numbers) == 1 else numbers)
    _ensembles.show(made, _ensembles.save(made, [pdf], output, force), as_json)
