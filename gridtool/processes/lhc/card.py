"""The card that describes a grid. Energies, masses and momenta are in GeV."""

import math
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from gridtool.common.documents import read_yaml
from gridtool.common.errors import InputError, did_you_mean
from gridtool.common.files import shipped
from gridtool.common.settings import Settings, validate

SHIPPED = shipped("theory/lhc")
LEAST_MASS = 2.0
"""Below this mass or scale there is no perturbative prediction."""

_LEPTON_CUTS = ("mass", "lepton_pt", "lepton_eta")
_W_CUTS = (*_LEPTON_CUTS, "missing_pt", "transverse_mass")
_CUTS = {"Z": (*_LEPTON_CUTS, "leading_lepton_pt"), "W+": _W_CUTS, "W-": _W_CUTS, "H": ()}
_Z_WINDOW, _LEAST_W_MASS = (60.0, 120.0), 10.0


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {value}.")
    return value


Number = Annotated[float, BeforeValidator(_not_a_switch)]
Positive = Annotated[Number, Field(gt=0)]
Momentum = Annotated[Number, Field(ge=0)]
Range = tuple[Number, Number]


def _increasing(values: tuple[float, ...] | None) -> tuple[float, ...] | None:
    if values is not None and (len(values) < 2 or any(low >= high for low, high in pairwise(values))):
        raise ValueError(f"{list(values)} is not a range. Give at least two numbers, each above the last.")
    return values


class Cuts(Settings):
    """Lower limits on transverse momenta and the transverse mass, and ranges of the rest."""

    mass: Range | None = None
    rapidity: Range | None = None
    lepton_eta: Range | None = None
    lepton_pt: Momentum = 0
    leading_lepton_pt: Momentum = 0
    missing_pt: Momentum = 0
    transverse_mass: Momentum = 0

    _ranges = field_validator("mass", "rapidity", "lepton_eta")(_increasing)

    @field_validator("rapidity", "lepton_eta", mode="before")
    @classmethod
    def _both_signs(cls, value: Any) -> Any:
        return (-value, value) if type(value) in (int, float) else value


class Bins(Settings):
    """The edges in one variable: the boson's mass or rapidity, or the lepton's pseudorapidity."""

    mass: tuple[Positive, ...] | None = None
    y: tuple[Number, ...] | None = None
    abs_y: tuple[Momentum, ...] | None = None
    eta: tuple[Number, ...] | None = None
    abs_eta: tuple[Momentum, ...] | None = None

    _edges = field_validator("*")(_increasing)

    @model_validator(mode="after")
    def _one_variable(self) -> Self:
        if len(self.model_dump(exclude_none=True)) != 1:
            raise ValueError(f"give the edges of exactly one of {', '.join(type(self).model_fields)}.")
        return self

    @property
    def variable(self) -> str:
        """The name of the variable."""
        return next(iter(self.model_dump(exclude_none=True)))

    @property
    def edges(self) -> tuple[float, ...]:
        """Its edges."""
        return getattr(self, self.variable)


class Parameters(Settings):
    """The inputs of the G_mu scheme, and the Higgs mass."""

    gf: Positive = 1.1663787e-5
    mz: Positive = 91.1535
    z_width: Positive = 2.4943
    mw: Positive = 80.352
    w_width: Positive = 2.084
    mh: Number = Field(125.0, ge=LEAST_MASS)

    @model_validator(mode="after")
    def _mixing_angle_exists(self) -> Self:
        if self.mw >= self.mz:
            raise ValueError(f"mw = {self.mw:g} leaves no weak mixing angle. Keep it below mz = {self.mz:g}.")
        return self


class Technical(Settings):
    """Choices on which no result depends."""

    x_nodes: int = Field(50, ge=40, le=150)
    least_qt: Number = Field(1e-8, ge=1e-10, le=1e-5)
    sampling_power: Number = Field(2.5, ge=2, le=4)
    most_points: int = Field(2**24, ge=2**13, le=2**32)


class Bin(NamedTuple):
    """One bin: its range of masses, its scale (None for the event's mass), and its ranges of y or eta."""

    mass: tuple[float, float]
    scale: float | None
    ranges: tuple[tuple[float, float], ...]
    in_eta: bool


class GridCard(Settings):
    """All that defines a grid."""

    format: Literal[1] = 1
    process: Literal["Z", "W+", "W-", "H"]
    description: str = ""
    energy: Number = Field(14000.0, gt=0, le=1e6)
    beams: tuple[Literal["p", "pbar"], Literal["p", "pbar"]] = ("p", "p")
    cuts: Cuts = Cuts()
    bins: Bins
    scale: float | Literal["mass", "centre"] = "mass"
    precision: Number = Field(1e-3, ge=1e-6, le=0.05)
    seed: int = Field(1, ge=0)
    parameters: Parameters = Parameters()
    technical: Technical = Technical()

    @field_validator("format", mode="before")
    @classmethod
    def _known_format(cls, value: Any) -> Any:
        if value != 1:
            raise ValueError(f"this gridtool reads cards of format 1, not {value!r:.60}. Upgrade gridtool.")
        return value

    @field_validator("beams", mode="before")
    @classmethod
    def _two_beams(cls, value: Any) -> Any:
        if not isinstance(value, list | tuple) or len(value) != 2:
            raise ValueError(f"{value!r:.60} is not two beams. Write [p, p] or [p, pbar].")
        return value

    @field_validator("scale", mode="before")
    @classmethod
    def _usable_scale(cls, value: Any) -> Any:
        if (word := str(value).lower().replace("center", "centre")) in ("mass", "centre"):
            return word
        with suppress(TypeError, ValueError, OverflowError):
            if LEAST_MASS <= float(value) <= 1e6:
                return float(value)
        raise ValueError(f"{value!r:.60} is no scale. Give mass, centre, or {LEAST_MASS:g} to 1e6 GeV.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        known = (*_CUTS[self.process], "rapidity")
        if foreign := [key for key in self.cuts.model_dump(exclude_defaults=True) if key not in known]:
            raise ValueError(f"cuts.{foreign[0]}: {self.process} has only {', '.join(known)}. Remove it.")
        if self.process == "H" and not self.bins.variable.endswith("y"):
            raise ValueError(
                f"bins.{self.bins.variable}: H is on shell and does not decay. Bin in y or abs_y."
            )
        if self.bins.mass and self.cuts.mass:
            raise ValueError("cuts.mass: the bins give the range of masses already. Remove it.")
        if self.scale == "centre" and self.process[0] == "W" and not (self.bins.mass or self.cuts.mass):
            raise ValueError("scale: centre needs a range of masses. Add cuts.mass, or give a scale in GeV.")
        key = "bins.mass" if self.bins.mass else "cuts.mass"
        if (lowest := self._masses[0][0]) < LEAST_MASS:
            raise ValueError(
                f"{key}: {lowest:g} GeV is not perturbative. Start at {LEAST_MASS:g} GeV or more."
            )
        pole = self.parameters.mw if self.process[0] == "W" and not (self.bins.mass or self.cuts.mass) else 0
        if (needed := max(self._masses[-1][0], pole)) >= self.energy:
            raise ValueError(
                f"energy: {self.energy:g} GeV cannot make a mass of {needed:g} GeV. "
                "Give the energy of the collision in GeV, such as 14000, or lower the masses."
            )
        return self

    @property
    def _masses(self) -> list[tuple[float, float]]:
        """Each bin's range of masses."""
        if self.bins.mass:
            return list(pairwise(self.bins.mass))
        whole = {"H": (self.parameters.mh,) * 2, "Z": _Z_WINDOW}.get(self.process)
        window = self.cuts.mass or whole or (max(_LEAST_W_MASS, self.cuts.transverse_mass), self.energy)
        return [(window[0], window[1])] * (len(self.bins.edges) - 1)

    def each_bin(self) -> list[Bin]:
        """The bins, in order."""
        variable, bins = self.bins.variable, []
        for (least, most), (low, high) in zip(self._masses, pairwise(self.bins.edges), strict=True):
            ranges = ((-high, -low), (low, high)) if variable.startswith("abs") else ((low, high),)
            scale = {"mass": least if least == most else None, "centre": (least + most) / 2}
            bins.append(
                Bin(
                    (least, min(most, self.energy)),
                    scale[self.scale] if isinstance(self.scale, str) else self.scale,
                    ((-math.inf, math.inf),) if variable == "mass" else ranges,
                    variable.endswith("eta"),
                )
            )
        return bins

    def changed(self, **keys: Any) -> "GridCard":
        """This card with other values for some of its keys. Other physics does not keep its description."""
        stale = {"description": ""} if keys.keys() - {"precision", "seed", "technical"} else {}
        return validate(GridCard, self.model_dump() | stale | keys, "")

    @classmethod
    def read(cls, source: str | Path) -> "GridCard":
        """The card in a YAML file, or that of a shipped grid by its name, such as Z_14TEV."""
        path, cards = Path(source).expanduser(), {card.stem: card for card in SHIPPED.glob("*.yaml")}
        if not path.is_file() and str(source).upper() in cards:
            path = cards[str(source).upper()]
        if not path.exists():
            hint = did_you_mean(str(source), cards) or f" These ship: {', '.join(sorted(cards))}."
            raise InputError(
                f"There is no card at {source}. Give a YAML file or a shipped grid's name.{hint}"
            )
        return validate(cls, read_yaml(path), path)
