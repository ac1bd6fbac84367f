"""What an operation on sets returns."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field

from gridtool.common.notebook import html_table
from gridtool.ensembles.accuracy import CORE, EVERYWHERE, Accuracy
from gridtool.lha import PDFSet


@dataclass(frozen=True)
class Figures:
    """A small table of text, whose first column names the rows."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A new set, not yet written, and what was lost in making it.

    `accuracy` has the regions `core` and `all`. `details` are the operation's own numbers, which `extra` shows.
    """

    pdf: PDFSet
    accuracy: Mapping[str, Accuracy]
    notes: Sequence[str] = ()
    details: Mapping[str, object] = field(default_factory=dict)
    extra: Sequence[Figures] = ()

    @property
    def tables(self) -> list[Figures]:
        """The accuracy, then the operation's own tables."""
        names = {"core": CORE, "all": EVERYWHERE}
        rows = [[names[region], *found.cells] for region, found in self.accuracy.items()]
        return [Figures(("difference from the input", *Accuracy.HEADER), rows), *self.extra]

    def as_dict(self) -> dict[str, object]:
        """The numbers and notes, for JSON."""
        accuracy = {region: asdict(found) for region, found in self.accuracy.items()}
        return {**self.details, "accuracy": accuracy, "warnings": list(self.notes)}

    def __repr__(self) -> str:
        lines = [self.pdf.metadata.description]
        for table in self.tables:
            for name, *cells in table.rows:
                pairs = (f"{label} {cell}" for label, cell in zip(table.header[1:], cells, strict=True))
                lines.append(f"{table.header[0]}, {name}: {', '.join(pairs)}")
        return "\n  ".join([*lines, *self.notes])

    def _repr_html_(self) -> str:
        first, *rest = self.tables
        main = html_table(self.pdf.metadata.description, first.header, first.rows, self.notes)
        return main + "".join(html_table("", table.header, table.rows) for table in rest)
