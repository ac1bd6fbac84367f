"""Tables for notebooks and terminals, in which all text stays text."""

from collections.abc import Iterable, Sequence
from html import escape


def html_table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[object]], notes: Iterable[str] = ()
) -> str:
    """A titled table, with `notes` below it. The class keeps a notebook from reading dollar signs as formulae."""

    def line(tag: str, cells: Sequence[object]) -> str:
        return "".join(
            ["<tr>", *(f'<{tag} style="text-align:left">{escape(str(c))}</{tag}>' for c in cells), "</tr>"]
        )

    table = "".join([line("th", header), *(line("td", row) for row in rows)])
    below = "".join(f"<p>{escape(note)}</p>" for note in notes)
    return f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(title)}</b><table>{table}</table>{below}</div>'


def text_table(lines: Sequence[Sequence[str]]) -> str:
    """Aligned columns of plain text: the first to the left, the rest to the right."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]) for first, *rest in lines
    )
