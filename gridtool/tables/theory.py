"""Theory folders in NNPDF's layout: `theory.yaml`, `fastkernel/` or `grids/`, and `cfactor/`."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np

from gridtool.common.arrays import Floats
from gridtool.common.cache import cached_arrays, digest, file_digest
from gridtool.common.errors import InputError, did_you_mean
from gridtool.evolution import Evolution
from gridtool.tables.cfactors import cfactor_name, read_cfactor
from gridtool.tables.evolve import evolve_grid, grid_as_table
from gridtool.tables.files import SUFFIX, read_grid, table_name
from gridtool.tables.fktable import FKTable
from gridtool.tables.lookup import find_theory, nnpdf_data
from gridtool.tables.stamp import versions

_CACHE_VERSION = 1
_NAMES_SHOWN = 12


class Theory:
    """A theory folder. A table is read from `fastkernel/`, or else evolved from `grids/`, and then cached.

    `folder` may also be the folder's archive, or the name or ID of a theory that was fetched.
    No table is held in memory: keep those that you need, after cuts.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder, self.card_path, self.card = find_theory(folder)

    def table(self, name: str) -> FKTable:
        """The FK table of this name, with all its bins and no C-factor."""
        self.require([name])
        path = self.table_path(name)
        is_grid = path.parent.name == "grids"

        def build() -> dict[str, np.ndarray]:
            if is_grid:
                table = evolve_grid(read_grid(path, self.card.order), self._evolution)
            else:
                table = grid_as_table(read_grid(path), self.card)
            flavours = np.array(table.flavours)
            return {"x": table.x, "flavours": flavours, "channels": table.channels, "weights": table.weights}

        key = digest(
            _CACHE_VERSION, versions(), self.card.model_dump(mode="json"), is_grid, file_digest(path)
        )
        stored = cached_arrays("tables", key, build)
        flavours = tuple(stored["flavours"].tolist())
        return FKTable(stored["x"], flavours, stored["channels"], stored["weights"], name)

    def cfactor(self, kind: str, name: str, bins: int | None = None) -> Floats:
        """The factors `[bin]` of one kind (`QCD`, `NRM`...) for a table, which has `bins` bins if given."""
        self.require([], [(kind, name)])
        path = self.cfactor_path(kind, name)
        factors = read_cfactor(path)
        if bins is not None and len(factors) != bins:
            raise InputError(
                f"{path} has {len(factors)} factors, but the table {name} has {bins} bins. "
                "Use the file that was made for this table."
            )
        return factors

    def require(self, names: Iterable[str], cfactors: Iterable[tuple[str, str]] = ()) -> None:
        """Report at once all that is missing of these tables and of these `(kind, table name)` C-factors."""
        tables = [name for name in dict.fromkeys(names) if not self.table_path(name).is_file()]
        factors = [
            cfactor_name(*key) for key in dict.fromkeys(cfactors) if not self.cfactor_path(*key).is_file()
        ]
        problems = []
        if tables:
            present = map(table_name, self.folder.glob(f"*/*{SUFFIX}"))
            hint = did_you_mean(tables[0], present) if len(tables) == 1 else ""
            problems.append(f"Not in fastkernel/ or grids/, as NAME{SUFFIX}: {listed(tables)}.{hint}")
        if factors:
            problems.append(f"Not in cfactor/, nor in nnpdf-data: {listed(factors)}.")
        if problems:
            raise InputError(
                f"The theory {self.folder} lacks files. {' '.join(problems)} "
                "Add them, give another theory with --theory, or take what needs them out of the runcard."
            )

    def digest(self, names: Iterable[str], cfactors: Iterable[tuple[str, str]] = ()) -> str:
        """A digest of the card and of the content of these tables and `(kind, table name)` C-factors."""
        names, cfactors = sorted(set(names)), sorted(set(cfactors))
        self.require(names, cfactors)
        paths = [*map(self.table_path, names), *(self.cfactor_path(*key) for key in cfactors)]
        return digest(self.card.model_dump(mode="json"), [(path.name, file_digest(path)) for path in paths])

    def table_path(self, name: str) -> Path:
        """The file behind a table: in `fastkernel/` if it is there, else in `grids/`."""
        table = self.folder / "fastkernel" / f"{name}{SUFFIX}"
        return table if table.exists() else self.folder / "grids" / table.name

    def cfactor_path(self, kind: str, name: str) -> Path:
        """The file of a C-factor: in `cfactor/` if it is there, else among nnpdf-data's own."""
        own = self.folder / "cfactor" / cfactor_name(kind, name)
        return own if own.exists() else nnpdf_data() / "cfactors" / own.name

    def __getstate__(self) -> dict[str, object]:
        """A copy for another process leaves out the operators, which it can make again."""
        return {name: value for name, value in vars(self).items() if name != "_evolution"}

    @cached_property
    def _evolution(self) -> Evolution:
        return Evolution(self.card)


def listed(names: list[str]) -> str:
    """The first few names, and how many more there are."""
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
