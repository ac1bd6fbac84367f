"""The report as one HTML page."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files

import jinja2

from gridtool import __version__
from gridtool.report.health import Verdict
from gridtool.report.output import stamp
from gridtool.report.plots import Plot


@dataclass(frozen=True)
class Table:
    """Rows of text, of which the first `words` columns are not numbers."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    words: int = 1


@dataclass(frozen=True)
class Section:
    """A part of the page. One with neither plots nor tables is left out."""

    title: str
    plots: Sequence[Plot] = ()
    tables: Sequence[Table] = ()


def titled_tables(tables: Mapping[str, Sequence[Sequence[str]]]) -> list[Table]:
    """From a result's `tables`: by title, each with its header first."""
    return [Table(f"{title}.", header, rows) for title, (header, *rows) in tables.items()]


def page(
    title: str,
    notes: Sequence[str],
    verdicts: Sequence[Verdict],
    parts: Sequence[Section],
    svgs: Mapping[str, bytes],
    folder: str,
) -> str:
    """The HTML, with each plot's picture from `svgs` inside it, and links to the files in `folder`."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string((files(__package__) / "page.html").read_text(encoding="utf-8"))
    return template.render(
        stamp=stamp("report"),
        version=__version__,
        title=title,
        verdicts=verdicts,
        notes=notes,
        sections=[part for part in parts if part.plots or part.tables],
        pictures={name: base64.b64encode(svg).decode() for name, svg in svgs.items()},
        folder=folder,
    )
