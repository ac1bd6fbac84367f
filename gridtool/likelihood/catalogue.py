"""The datasets that nnpdf-data has. That package loads pandas, so it is imported only to fill a cache."""

import functools
import importlib.util
from pathlib import Path

import numpy as np

from gridtool.common.cache import cached_arrays, digest, file_digest
from gridtool.common.errors import InputError, did_you_mean
from gridtool.common.settings import Loader, read_yaml

Variant = str | tuple[str, ...] | None


@functools.cache
def commondata_folder() -> Path:
    """Where nnpdf-data keeps its measurements."""
    spec = importlib.util.find_spec("nnpdf_data")
    if spec is None or spec.origin is None:
        raise InputError("The measurements are in the package nnpdf-data, which is missing. Install it.")
    return Path(spec.origin).parent / "commondata"


def content_key(files: list[Path]) -> str:
    """A digest of files of nnpdf-data and of the parser that reads them."""
    parser = commondata_folder().parent / "commondataparser.py"
    return digest([(path.name, file_digest(path)) for path in [parser, *sorted(files)]])


@functools.cache
def _legacy_names() -> dict[str, dict[str, str]]:
    entries = read_yaml(commondata_folder() / "dataset_names.yml", Loader)
    return {old: {"dataset": new} if isinstance(new, str) else new for old, new in entries.items()}


def current_name(name: str, variant: Variant = None) -> tuple[str, Variant]:
    """The name and variant that a name from NNPDF4.0's time stands for; any other is left as it is.

    As in n3fit, an old name that implies nuclear uncertainties (`legacy_dw`) keeps them.
    """
    entry = _legacy_names().get(name, {"dataset": name})
    implied = entry.get("variant")
    return entry["dataset"], implied if variant is None or implied == "legacy_dw" else variant


@functools.cache
def process_types() -> dict[str, str]:
    """Every dataset's name, with its process type."""
    files = list(commondata_folder().glob("*/metadata.yaml"))

    def build() -> dict[str, np.ndarray]:
        from nnpdf_data.commondataparser import parse_set_metadata

        rows = [
            (f"{path.parent.name}_{observable.observable_name}", str(observable.process_type))
            for path in files
            for observable in parse_set_metadata(path).implemented_observables
        ]
        return {"rows": np.array(sorted(rows))}

    return dict(cached_arrays("catalogue", content_key(files), build)["rows"].tolist())


def unknown_dataset(name: str, where: str = "") -> InputError:
    """The error for a name that nnpdf-data does not have."""
    remedy = did_you_mean(name, process_types()) or did_you_mean(name, _legacy_names())
    remedy = remedy or f" The names are those of the folders and observables in {commondata_folder()}."
    return InputError(f"{where}nnpdf-data has no dataset '{name}'.{remedy}")
