"""Sets made from the members of other sets."""

from collections.abc import Sequence
from dataclasses import replace

from gridtool.common.errors import InputError
from gridtool.lha.block import Grid, joined, one_member
from gridtool.lha.pdfset import PDFSet

_COUPLING_KEYS = ("AlphaS_", "Threshold", "MZ", "MDown", "MUp", "MStrange", "MCharm", "MBottom", "MTop")
_GRID_KEYS = ("Flavors", "XMin", "XMax", "QMin", "QMax", "Interpolator", "Extrapolator", "ForcePositive")


def _single_grids(pdf: PDFSet) -> list[Grid]:
    return [one_member(grid, row) for grid in pdf.grids for row in range(len(grid[0].xf))]


def subset(pdf: PDFSet, replicas: Sequence[int]) -> PDFSet:
    """The chosen `replicas` of a set, after a new member 0 that is their mean; `+name` members are kept."""
    errors = pdf.errors
    if errors.kind != "replicas":
        raise InputError(f"{pdf.name} is a {errors.kind} set. Only a set of replicas has subsets.")
    if not len(replicas) or min(replicas) < 1 or max(replicas) > errors.core:
        raise InputError(f"{pdf.name} has replicas 1 to {errors.core}. Choose some of those.")
    singles = _single_grids(pdf)
    chosen, *others = joined([singles[number] for number in replicas])
    if others:
        raise InputError(f"{pdf.name}: the replicas have different knots. Choose some that share them.")
    mean = tuple(replace(block, xf=block.xf.mean(axis=0, keepdims=True)) for block in chosen)
    blocks, *others = joined([mean, chosen, *singles[errors.core + 1 :]])
    keys = [pdf.member_keys[number] for number in (0, *replicas, *range(errors.core + 1, len(pdf)))]
    metadata = pdf.metadata.updated({"NumMembers": len(keys), "SetIndex": None})
    return PDFSet(pdf.name, metadata, blocks, keys, others)


def with_variation(pdf: PDFSet, name: str, down: PDFSet, up: PDFSet) -> PDFSet:
    """`pdf` with the first members of `down` and `up` as `+name`, each with its own knots and alpha_s."""
    _ = pdf.errors
    if not name.isalnum():
        raise InputError(f"'{name}' cannot name a variation. Use letters and digits, such as 'as'.")
    shared, keys = pdf.metadata.model_dump(by_alias=True), list(pdf.member_keys)
    for other in (down, up):
        own = other.member_metadata[0].model_dump(by_alias=True)
        physical = (key for key in own if key.startswith(_COUPLING_KEYS) or key in _GRID_KEYS)
        keys.append({key: own[key] for key in physical if own[key] not in (shared.get(key), None)})
    blocks, *others = joined([*pdf.grids, _single_grids(down)[0], _single_grids(up)[0]])
    error_type = f"{pdf.metadata.error_type}+{name}"
    metadata = pdf.metadata.updated({"ErrorType": error_type, "NumMembers": len(keys), "SetIndex": None})
    return PDFSet(pdf.name, metadata, blocks, keys, others)
