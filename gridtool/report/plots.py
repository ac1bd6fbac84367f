"""A figure as its numbers. The picture and the CSV table are both made from these, so they cannot disagree."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from gridtool.common.arrays import Floats
from gridtool.common.cells import csv_cell
from gridtool.common.errors import InputError, did_you_mean

COLUMNS = ("panel", "series", "x", "y", "low", "high")

Style = Literal["curve", "steps", "points", "data", "bars", "cloud", "contour", "centre"]


@dataclass(frozen=True)
class Label:
    """Plain `text`, which is never read as markup, and gridtool's own mathtext for it, if any."""

    text: str
    math: str = ""


X_LABEL, XF_LABEL = Label("x", "$x$"), Label("x f", "$xf$")
BLACK, GREY = 6, 7  # Their places in the palette.


@dataclass(frozen=True, eq=False)
class Series:
    """`y[point]` against `x[point]`, with its interval from `low` to `high`. NaN is a gap.

    `colour` counts along the palette. `columns` are further values `[point]` for the CSV table.
    The points of a `cloud` take their colours from `shade[point]`, if it is given.
    `members[member, point]` are separate PDFs from member 1 on, each drawn by itself and never as a band.
    """

    label: Label
    x: Floats
    y: Floats
    low: Floats | None = None
    high: Floats | None = None
    style: Style = "curve"
    colour: int = 0
    columns: Mapping[str, Sequence[object] | np.ndarray] = field(default_factory=dict)
    shade: Floats | None = None
    members: Floats | None = None

    @property
    def table(self) -> Mapping[str, Sequence[object] | np.ndarray]:
        """Its `columns`, and one for each of its `members`."""
        own = () if self.members is None else self.members
        return {**self.columns, **{f"member_{number}": row for number, row in enumerate(own, 1)}}


@dataclass(frozen=True, eq=False)
class Panel:
    """One pair of axes, with a rule at `reference`. If `rows` names the points, they run down the side.

    `shade` labels a colour bar, which all the series that have a shade share.
    """

    title: Label
    x_label: Label
    y_label: Label
    series: Sequence[Series]
    log_x: bool = False
    log_y: bool = False
    reference: float | None = None
    limits: tuple[float, float] | None = None
    rows: Sequence[str] = ()
    shade: Label | None = None


@dataclass(frozen=True, eq=False)
class Plot:
    """A figure. `name` is the stem of its files, `heading` is printed above it and `footer` below."""

    name: str
    heading: Label
    caption: str
    panels: Sequence[Panel] = field(repr=False)
    columns: int = 3
    footer: Sequence[str] = ()

    def only(self, titles: Sequence[str]) -> "Plot":
        """The same with just the panels that have these titles."""
        known = {panel.title.text: panel for panel in self.panels}
        for title in titles:
            if title not in known:
                remedy = did_you_mean(title, known) or f" Choose among {', '.join(known)}."
                raise InputError(f"The figure has no panel '{title}'.{remedy}")
        return replace(self, panels=[known[title] for title in dict.fromkeys(titles)])

    def pages(self, size: int = 12) -> list["Plot"]:
        """Its panels in figures of at most `size`, whose names are numbered."""
        return [
            replace(self, name=f"{self.name}_{start // size + 1}", panels=self.panels[start : start + size])
            for start in range(0, len(self.panels), size)
        ]

    def _repr_svg_(self) -> str:
        from gridtool.report.drawing import render

        return render(self, ["svg"], "gridtool")["svg"].decode()

    def csv(self) -> str:
        """A row for each point drawn. An empty cell has no value."""
        drawn = [(panel, series) for panel in self.panels for series in panel.series]
        extra = list(dict.fromkeys(name for _, series in drawn for name in series.table))
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(map(csv_cell, (*COLUMNS, *extra)))
        for panel, series in drawn:
            names = csv_cell(panel.title.text), csv_cell(series.label.text)
            given = (series.x, series.y, series.low, series.high, *map(series.table.get, extra))
            cells = (
                [""] * len(series.x) if c is None else map(csv_cell, np.asarray(c).tolist()) for c in given
            )
            writer.writerows((*names, *row) for row in zip(*cells, strict=True))
        return text.getvalue()


def chi2_label(kind: str = "") -> Label:
    """The label of a chi2 per point, such as the `training` one."""
    return Label(f"{kind} chi2 per point".lstrip(), rf"{kind} $\chi^2$ per point".lstrip())


def bars(label: Label, heights: Floats, edges: Floats, colour: int = 0) -> Series:
    """A histogram, from what `np.histogram` returns."""
    return Series(label, (edges[1:] + edges[:-1]) / 2, heights.astype(float), style="bars", colour=colour)


def divide(top: Floats, bottom: Floats) -> Floats:
    """top / bottom, and NaN where `bottom` is zero."""
    return top / np.where(bottom == 0, np.nan, bottom)


def ratio(series: Series, to: Floats) -> Series:
    """A series divided by `to[point]`, which its table keeps as `divided_by`."""
    low = high = None
    if series.low is not None and series.high is not None:
        low, high = np.sort([divide(series.low, to), divide(series.high, to)], axis=0)
    columns = {**series.columns, "divided_by": to}
    members = None if series.members is None else divide(series.members, to)
    return replace(series, y=divide(series.y, to), low=low, high=high, columns=columns, members=members)


def ratio_panel(title: Label, x_label: Label, series: Sequence[Series]) -> Panel:
    """Each series over the centre of the first, against a logarithmic axis."""
    divided = [ratio(each, series[0].y) for each in series]
    return Panel(
        title, x_label, Label("ratio"), divided, log_x=True, reference=1, limits=_ratio_limits(divided)
    )


def _ratio_limits(ratios: Sequence[Series]) -> tuple[float, float]:
    """A range about 1 that shows most of each band, and not the blow-up where the denominator vanishes."""
    edges = [np.abs(edge - 1) for s in ratios for edge in (s.y, s.low, s.high) if edge is not None]
    edges += [np.abs(s.members - 1).max(axis=0) for s in ratios if s.members is not None]
    typical = [np.quantile(edge[edge == edge], 0.75) for edge in edges if (edge == edge).any()]
    half = float(np.clip(2 * max(typical, default=1), 0.03, 1.2))
    return 1 - half, 1 + half
