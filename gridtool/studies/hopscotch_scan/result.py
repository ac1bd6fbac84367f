"""What a hopscotch scan finds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gridtool.common.arrays import Floats, Ints, json_lists
from gridtool.common.notebook import html_table
from gridtool.lha import PDFSet
from gridtool.studies.admissible import Failures
from gridtool.studies.overfitting.kinetic import PARTONS
from gridtool.xsec import Ellipse

CENTRE, MINIMUM, SAMPLE = "centre", "minimum", "sample"


@dataclass(frozen=True, eq=False)
class Contour:
    """Where the profile of chi2 is `rise` above its minimum, and so `delta_chi2` above member 0's.

    `cross_sections[point, 2]` go once around it, and are those of the PDFs at `z[point, eigenvector]`.
    """

    rise: float
    delta_chi2: float
    cross_sections: Floats
    z: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Hopscotch:
    """A scan of the set `parent`. `pdf` has its member 0, and then the PDFs found, in rising chi2.

    `kind` is the chi2 that was scanned, "t0" or "experimental", to `points` central data; `t0` names the t0 set.
    `names` and `units` are those of the two cross sections, and `ellipse` is the parent's uncertainty in them.

    By member: `roles`; `z[member, eigenvector]` in standard deviations; `chi2_t0` and `chi2_exp`;
    `cross_sections[member, 2]`; `kinetic[member, parton]`, the kinetic energy of each of the `PARTONS` at Q0
    integrated over ln x; the `momentum` sum; and the names of the positivity sets that each is `negative` in and of
    the flavours in which it is `divergent`, which are None if that could not be tested.

    `slices[eigenvector, step]` is chi2 less member 0's at the `steps` along each eigenvector.
    `leverage[eigenvector, 2]` is how far each moves the cross sections for a rise of 1. Those in `sampled`, counted
    from 0, were drawn `drawn` times.
    If anything was found, the last of the `contours` is at member 0's chi2.
    """

    pdf: PDFSet
    parent: str
    kind: str
    t0: str
    points: int
    names: tuple[str, str]
    units: tuple[str, str]
    ellipse: Ellipse
    roles: tuple[str, ...]
    z: Floats
    chi2_t0: Floats
    chi2_exp: Floats
    cross_sections: Floats
    kinetic: Floats
    momentum: Floats
    negative: Failures | None
    divergent: Failures | None
    steps: Floats
    slices: Floats
    leverage: Floats
    sampled: Ints
    drawn: int
    contours: tuple[Contour, ...]
    seed: int
    inputs: Mapping[str, str]
    notes: tuple[str, ...]

    @property
    def found(self) -> int:
        """How many PDFs it found."""
        return len(self.z) - 1

    @property
    def delta_chi2(self) -> Floats:
        """`[member]`: the chi2 that was scanned, less member 0's."""
        chi2 = self.chi2_t0 if self.kind == "t0" else self.chi2_exp
        return chi2 - chi2[0]

    @property
    def distance(self) -> Floats:
        """`[member]`: the length of z, in standard deviations."""
        return np.linalg.norm(self.z, axis=1)

    @property
    def pulls(self) -> Floats:
        """`[member, 2]`: how many of the parent's standard deviations each cross section is from its centre."""
        return (self.cross_sections - self.ellipse.centre) / self.ellipse.errors

    def columns(self) -> dict[str, list[Any]]:
        """The table of members. Its `passes_` columns hold None where nothing was tested."""
        first, second = self.names
        numbers = {
            "delta_chi2_t0": self.chi2_t0 - self.chi2_t0[0],
            "delta_chi2_exp": self.chi2_exp - self.chi2_exp[0],
            "chi2_t0": self.chi2_t0,
            "chi2_exp": self.chi2_exp,
            **dict(zip((f"xsec_{first}", f"xsec_{second}"), self.cross_sections.T, strict=True)),
            **dict(zip((f"pull_{first}", f"pull_{second}"), self.pulls.T, strict=True)),
            "distance": self.distance,
            "distance_in_plane": self.ellipse.distances(self.cross_sections),
            **{f"kinetic_{name}": own for name, own in zip(PARTONS.values(), self.kinetic.T, strict=True)},
            "momentum": self.momentum,
        }
        table: dict[str, list[Any]] = {"member": [*range(len(self.z))], "role": [*self.roles]}
        table |= {name: values.tolist() for name, values in numbers.items()}
        for name, failures in (("positivity", self.negative), ("integrability", self.divergent)):
            listed = failures or [None] * len(self.z)
            table[f"passes_{name}"] = [None if own is None else not own for own in listed]
            table[f"fails_{name}"] = [" ".join(own or ()) for own in listed]
        return table | {f"z_{number}": own for number, own in enumerate(self.z.T.tolist(), 1)}

    def summary(self) -> list[str]:
        """What was scanned and what was found, in sentences."""
        central, t0 = (
            (self.chi2_t0[0], f", with t0 from {self.t0}") if self.kind == "t0" else (self.chi2_exp[0], "")
        )
        lines = [
            f"Hopscotch scan of {self.parent} in {self.z.shape[1]} eigenvectors, by the {self.kind} chi2 to "
            f"{self.points} central data points{t0}. Member 0 has {central:.2f}."
        ]
        if not self.found:
            return [
                *lines,
                f"Nothing in the span has a lower {self.kind} chi2: the set holds member 0 alone.",
            ]
        lines.append(
            f"Found {self.found} PDFs at or below that. The minimum is {-self.delta_chi2.min():.2f} lower, "
            f"{self.distance[self.delta_chi2.argmin()]:.1f} sigma from the centre."
        )
        if samples := [row for row, role in enumerate(self.roles) if role == SAMPLE]:
            lines.append(
                f"{len(samples)} were kept of {self.drawn} drawn in the eigenvectors "
                f"{', '.join(map(str, self.sampled + 1))}; their best is {-self.delta_chi2[samples].min():.2f} lower."
            )
        beyond = np.abs(self.pulls) > 3
        outside = " and ".join(
            f"{own[1:].sum()} in {name} (samples: {own[samples].sum()})"
            for own, name in zip(beyond.T, self.names, strict=True)
        )
        lines.append(f"Beyond 3 sigma of {self.parent}: {outside}.")
        for name, failures in (("Positivity", self.negative), ("Integrability", self.divergent)):
            if failures:
                centre = "fails" if failures[0] else "passes"
                lines.append(f"{name}: {failures[1:].count(())} of {self.found} pass; member 0 {centre}.")
        return lines

    def highlights(self) -> tuple[list[str], list[list[str]]]:
        """The header and the rows of a table of member 0, the minimum and the extremes."""
        table, words = self.columns(), {True: "passes", False: "fails", None: "not tested"}
        names = [
            f"{name} ({unit})" if unit else name for name, unit in zip(self.names, self.units, strict=True)
        ]
        header = [
            "role",
            "member",
            "delta t0",
            "delta exp",
            *names,
            "distance",
            "positivity",
            "integrability",
        ]
        rows = [
            [
                self.roles[row],
                str(row),
                *(f"{table[f'delta_chi2_{kind}'][row]:z.2f}" for kind in ("t0", "exp")),
                *(
                    f"{v:.5g} ({p:+z.1f} sigma)"
                    for v, p in zip(self.cross_sections[row], self.pulls[row], strict=True)
                ),
                f"{self.distance[row]:.1f}",
                *(words[table[f"passes_{name}"][row]] for name in ("positivity", "integrability")),
            ]
            for row in range(len(self.z))
            if self.roles[row] != SAMPLE
        ]
        return header, rows

    def as_dict(self) -> dict[str, object]:
        """The figures, for JSON."""
        contours = [
            {
                "rise": each.rise,
                "delta_chi2": each.delta_chi2,
                "cross_sections": json_lists(each.cross_sections),
            }
            for each in self.contours
        ]
        return {
            "chi2": self.kind,
            "t0": self.t0,
            "data": "central",
            "points": self.points,
            "found": self.found,
            "central_chi2_t0": self.chi2_t0[0],
            "central_chi2_exp": self.chi2_exp[0],
            "delta_chi2": json_lists(self.delta_chi2),
            "roles": self.roles,
            "names": self.names,
            "units": self.units,
            "cross_sections": json_lists(self.cross_sections),
            "distance": self.distance,
            "sampled_eigenvectors": self.sampled + 1,
            "contours": contours,
            "summary": self.summary(),
            "warnings": self.notes,
        }

    def __repr__(self) -> str:
        return "\n  ".join([*self.summary(), *self.notes])

    def _repr_html_(self) -> str:
        title, *lines = self.summary()
        return html_table(title, *self.highlights(), [*lines, *self.notes])
