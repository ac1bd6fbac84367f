"""Measurements before cuts, read by nnpdf-data's parser and cached as plain arrays."""

import dataclasses
import functools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gridtool.common.arrays import Bools, Floats
from gridtool.common.cache import cached_arrays, digest
from gridtool.common.errors import InputError, did_you_mean
from gridtool.likelihood.catalogue import (
    Variant,
    commondata_folder,
    content_key,
    current_name,
    parser,
    unknown_dataset,
)

_CACHE_VERSION = 1


@dataclass(frozen=True)
class Recipe:
    """How tables make a dataset's prediction.

    Each operand's tables are multiplied by `conversion_factor` and their `normalization`, and joined end
    to end, with a gap of `shifts[table]` points before a table. `operation` combines the operands.
    """

    operands: list[list[str]]
    operation: str = "NULL"
    conversion_factor: float = 1.0
    normalization: dict[str, float] = dataclasses.field(default_factory=dict)
    shifts: dict[str, int] = dataclasses.field(default_factory=dict)

    @property
    def tables(self) -> list[str]:
        """The names of all its tables."""
        return [name for operand in self.operands for name in operand]


@dataclass(frozen=True, eq=False)
class Measurement:
    """A dataset before cuts: `values[point]`, and absolute `uncertainties[point, source]`.

    `types[source]` says how a source is correlated, and `multiplicative[source]` whether it scales with
    the prediction. `kinematics[name][point]` are the bins' centres. `recipe` is None without a theory.
    """

    name: str
    process_type: str
    values: Floats
    uncertainties: Floats
    types: tuple[str, ...]
    multiplicative: Bools
    kinematics: dict[str, Floats]
    recipe: Recipe | None = None


def load_measurement(name: str, variant: Variant = None) -> Measurement:
    """A dataset of nnpdf-data, by its present name or its old one."""
    name, variant = current_name(name, variant)
    folder = commondata_folder() / name.rpartition("_")[0]
    if folder.parent != commondata_folder() or not (folder / "metadata.yaml").is_file():
        raise unknown_dataset(name)
    key = digest(_CACHE_VERSION, name, variant, _folder_key(folder))

    def build() -> dict[str, np.ndarray]:
        with parser() as reader:
            return _arrays(_metadata(reader.parse_set_metadata(folder / "metadata.yaml"), name, variant))

    arrays = cached_arrays("measurements", key, build)
    header = json.loads(arrays["header"].tobytes())
    return Measurement(
        name=name,
        process_type=header["process_type"],
        values=arrays["values"],
        uncertainties=arrays["uncertainties"],
        types=tuple(header["types"]),
        multiplicative=np.array(header["multiplicative"], bool),
        kinematics=dict(zip(header["variables"], arrays["kinematics"].T, strict=True)),
        recipe=header["recipe"] and Recipe(**header["recipe"]),
    )


@functools.cache
def _folder_key(folder: Path) -> str:
    return content_key(list(folder.glob("*.yaml")))


def _metadata(group: Any, name: str, variant: Variant) -> Any:
    """nnpdf-data's description of a dataset, with its variants applied."""
    observable = name.rpartition("_")[2]
    if observable not in {known.observable_name for known in group.implemented_observables}:
        raise unknown_dataset(name)
    metadata = group.select_observable(observable)
    known = f"Its variants: {', '.join(metadata.variants) or 'none'}."
    for each in (variant,) if isinstance(variant, str) else variant or ():
        if each not in metadata.variants:
            raise InputError(
                f"{name} has no variant '{each}'.{did_you_mean(each, metadata.variants)} {known}"
            )
        metadata = metadata.apply_variant(each)
    if not metadata.is_nnpdf_special and not (metadata.data_uncertainties and metadata.data_central):
        raise InputError(f"{name} has data and uncertainties only in a variant. Set 'variant'. {known}")
    return metadata


def _arrays(metadata: Any) -> dict[str, np.ndarray]:
    try:
        values = metadata.load_data_central()["data"].to_numpy(float)
        uncertainties = metadata.load_uncertainties()
        kinematics = metadata.load_kinematics(fill_to_three=False).xs("mid", axis=1, level=1)
    except ValueError as error:
        raise InputError(
            f"nnpdf-data cannot read {metadata.name}: {error}. Choose another variant."
        ) from None
    theory = metadata.theory
    recipe = theory and Recipe(
        theory.FK_tables,
        theory.operation,
        theory.conversion_factor,
        theory.normalization or {},
        theory.shifts or {},
    )
    header = {
        "process_type": str(metadata.process_type),
        "types": [kind for _, _, kind in uncertainties.columns],
        "multiplicative": [treatment == "MULT" for _, treatment, _ in uncertainties.columns],
        "variables": list(kinematics.columns),
        "recipe": recipe and dataclasses.asdict(recipe),
    }
    return {
        "header": np.frombuffer(json.dumps(header).encode(), np.uint8),
        "values": values,
        "uncertainties": uncertainties.to_numpy(float),
        "kinematics": kinematics.to_numpy(float),
    }
