"""The likelihood: data after cuts, their covariance, and the observables that predict them."""

import copy
import functools
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gridtool.common.arrays import Floats
from gridtool.common.cache import digest
from gridtool.common.errors import InputError
from gridtool.common.progress import progress
from gridtool.lha import PDFSet
from gridtool.likelihood.covariance import Covariance, build_covariance
from gridtool.likelihood.cuts import Cuts
from gridtool.likelihood.datasets import load_datasets, measurements
from gridtool.likelihood.initial import initial_values
from gridtool.likelihood.observables import Observable, build_observable, predict, recipe_of
from gridtool.likelihood.own import own_measurement
from gridtool.likelihood.selection import Selection
from gridtool.likelihood.sources import own_sources
from gridtool.tables import Theory
from gridtool.tables.extended import ExtendedTheory

_CONSTRAINTS = ("positivity", "integrability")


@dataclass(frozen=True, eq=False)
class ConstraintSet:
    """A positivity or integrability observable, and the largest multiplier of its penalty."""

    name: str
    maxlambda: float
    observable: Observable


def required_tables(selection: Selection) -> tuple[list[str], list[tuple[str, str]]]:
    """The tables and the `(kind, table)` C-factors that a selection needs, as `Theory.require` takes them.

    The tables that its own datasets bring are not among them: `own_tables` makes those.
    """
    names, cfactors = [], []
    for key in ("datasets", "own", *_CONSTRAINTS):
        for entry, measurement in zip(getattr(selection, key), measurements(selection, key), strict=True):
            tables = recipe_of(measurement).tables
            names += [] if key == "own" and (entry.reaction or entry.files) else tables
            cfactors += [(kind, name) for kind in getattr(entry, "cfac", ()) for name in tables]
    return list(dict.fromkeys(names)), list(dict.fromkeys(cfactors))


def table_kinematics(selection: Selection) -> dict[str, dict[str, Floats]]:
    """For each table that a selection needs, the kinematics of its dataset before cuts."""
    sets = [own_measurement(entry) for entry in selection.own if not (entry.reaction or entry.files)]
    sets += [each for key in ("datasets", *_CONSTRAINTS) for each in measurements(selection, key)]
    return {name: each.kinematics for each in sets for name in recipe_of(each).tables}


class Likelihood:
    """A selection of data under a theory. Vectors `[point]` run over `datasets`, in order, after cuts.

    `observables` has one entry for each of `datasets`. Bad names and rules, missing files and a singular
    experimental covariance are all reported before any grid is evolved. Without `constraints`, the
    positivity and integrability sets are left out, and their tables are not needed.
    """

    def __init__(self, selection: Selection, theory: Theory, *, constraints: bool = True) -> None:
        cuts = Cuts(selection, theory.card)
        if not constraints:
            selection = selection.model_copy(update=dict.fromkeys(_CONSTRAINTS, ()))
        self.selection, self.theory = selection, theory
        self._files = required_tables(selection)
        theory.require(*self._files)
        for kind, name in self._files[1]:
            theory.cfactor(kind, name)
        self.datasets = load_datasets(selection, cuts)
        self.data: Floats = np.concatenate([dataset.data for dataset in self.datasets])
        self._experimental = build_covariance(self.datasets)
        entries = {entry.name: entry for entry in selection.own}
        own = {
            d.name: own_sources(entries[d.name], d.measurement, d.kept)
            for d in self.datasets
            if d.name in entries
        }
        self._own_keys = [table.key for tables in own.values() for table in tables.values()]

        jobs = [(dataset.measurement, dataset.kept, dataset.cfac) for dataset in self.datasets]
        multipliers: dict[str, dict[str, float]] = {key: {} for key in _CONSTRAINTS}
        for key in _CONSTRAINTS:
            for entry, measurement in zip(getattr(selection, key), measurements(selection, key), strict=True):
                kept = cuts.kept(measurement)
                if len(kept) == 0:
                    raise InputError(
                        f"No point of {measurement.name} passes the rules. Remove it from {key}."
                    )
                jobs.append((measurement, kept, ()))
                multipliers[key][measurement.name] = entry.maxlambda

        built: dict[str, Observable] = {}
        with progress("Preparing FK tables") as show:
            for measurement, kept, cfac in jobs:
                show(len(built) / len(jobs), measurement.name)
                files = {
                    name: t.path(theory.card, theory) for name, t in own.get(measurement.name, {}).items()
                }
                tables = ExtendedTheory(theory, files) if files else theory
                built[measurement.name] = build_observable(measurement, kept, cfac, tables)
        self.observables = tuple(built[dataset.name] for dataset in self.datasets)
        self.positivity, self.integrability = (
            tuple(ConstraintSet(name, largest, built[name]) for name, largest in multipliers[key].items())
            for key in _CONSTRAINTS
        )
        self._jobs = jobs

    def __repr__(self) -> str:
        return (
            f"<Likelihood: {self.points} points in {len(self.datasets)} datasets, with {self.theory.folder}>"
        )

    @property
    def points(self) -> int:
        """The number of data points after cuts."""
        return len(self.data)

    def without(self, names: Collection[str]) -> Self:
        """The likelihood that holds these datasets out as well. It shares this one's tables, and reads no file."""
        kept = [k for k, dataset in enumerate(self.datasets) if dataset.name not in names]
        ends = np.cumsum([self.datasets[k].points for k in kept]).tolist()
        rest = copy.copy(self)
        vars(rest).pop("digest", None)
        rest.selection = self.selection.model_copy(update={"held_out": (*self.selection.held_out, *names)})
        rest.datasets = tuple(
            replace(self.datasets[k], slice=slice(end - self.datasets[k].points, end))
            for k, end in zip(kept, ends, strict=True)
        )
        rest.observables = tuple(self.observables[k] for k in kept)
        rest.data = np.concatenate([dataset.data for dataset in rest.datasets])
        rest._experimental = build_covariance(rest.datasets)
        rest._jobs = [job for job in self._jobs if job[0].name not in names]
        return rest

    @functools.cached_property
    def digest(self) -> str:
        """A digest of the selection, the measurements, the points kept, and the theory's card and files.

        What files hold counts, and where they lie does not.
        """
        settings = self.selection.model_dump(mode="json", exclude={"own", "held_out"})
        parts: list[object] = [settings, self.theory.digest(*self._files), *self._own_keys]
        parts += [dataset.name for dataset in self.datasets if self.selection.held_out]
        parts += [(entry.name, entry.cfac, entry.frac) for entry in self.selection.own]
        for each, kept, _ in self._jobs:
            parts += [each.values, each.uncertainties, each.types, each.multiplicative, kept]
            parts.append(vars(recipe_of(each)))
        return digest(*parts)

    def predict(self, pdf: PDFSet) -> Floats:
        """Predictions `[member, point]` from a set's values at the theory's Q0."""
        return predict(self.observables, functools.partial(initial_values, pdf, self.theory.card))

    def covariance(self, t0_predictions: Floats | None = None) -> Covariance:
        """The experimental covariance or, given `t0_predictions[point]`, the t0 one."""
        if t0_predictions is None:
            return self._experimental
        self.check_finite(t0_predictions, "The t0 set")
        return build_covariance(self.datasets, t0_predictions)

    def pseudodata(self, rng: np.random.Generator, covariance: Covariance) -> Floats:
        """One replica `[point]` of the data: Gaussian about them, with negative values kept."""
        return self.data + covariance.sample(rng)

    def check_finite(self, predictions: Floats, source: str) -> None:
        """Refuse `predictions[..., point]` that are not numbers, as a ratio of zeros is not."""
        bad = [d.name for d in self.datasets if not np.isfinite(predictions[..., d.slice]).all()]
        if bad:
            raise InputError(
                f"{source} gives predictions that are not finite for {', '.join(bad)}. "
                "Check the set with `gridtool check`, or remove those datasets."
            )
