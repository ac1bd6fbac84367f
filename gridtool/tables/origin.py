"""Whether a grid or an FK table was made as a theory card says."""

import json
import math
from typing import Any

from gridtool.common.errors import InputError
from gridtool.evolution import TheoryCard
from gridtool.tables.grid import Grid
from gridtool.tables.stamp import FORMAT_KEY

# Other codes record the card of one part of a FONLL table, whose order and thresholds are not the whole's.
_SHARED_BY_PARTS = ("alphas", "Qref", "mc", "mb")


def require_same_theory(table: Grid, card: TheoryCard) -> None:
    """Refuse a table that records another evolution: a fit would be made with one, and written with the other."""
    if "theory_card" not in table.metadata:
        return
    try:
        recorded = dict(json.loads(table.metadata["theory_card"]))
        if FORMAT_KEY in table.metadata:
            recorded = _evolution(TheoryCard.model_validate(recorded))
        else:
            recorded = {key: float(recorded[key]) for key in _SHARED_BY_PARTS if key in recorded}
    except (ValueError, TypeError):
        raise InputError(
            f"{table.path} has a theory_card entry that cannot be read. Make it again."
        ) from None
    given = _evolution(card)
    if differences := [
        f"{key} = {old}, not {given[key]}" for key, old in recorded.items() if old != given[key]
    ]:
        raise InputError(
            f"{table.path} was made with another theory card: it has {'; '.join(differences)}. "
            "Use the card that the table was made with, or make the table again."
        )


def require_same_masses(grid: Grid, card: TheoryCard) -> None:
    """Refuse a DIS grid for other quark masses. They are in its weights, and yadism records its card as `theory`."""
    try:
        recorded = json.loads(grid.metadata["theory"])
        masses = {key: float(recorded[key]) for key in ("mc", "mb")}
    except (KeyError, ValueError, TypeError):
        return  # Other generators use that entry for other things, or not at all.
    for key, mass in masses.items():
        if not math.isclose(mass, given := getattr(card, key), rel_tol=1e-6):
            raise InputError(
                f"{grid.path} was computed with {key} = {mass:g}, but the theory card has {given:g}. Use that mass, "
                "or make DIS tables for the card with `gridtool theory build --card`."
            )


def _evolution(card: TheoryCard) -> dict[str, Any]:
    """What the evolution depends on, by the cards' keys, with those that may be left out worked out."""
    named = {"order", "solution", "max_nf", "fitted_charm", "fitted_bottom", "alphas", "q_ref"}
    keys = card.model_dump(by_alias=True, include={*named, "mc", "mb", "mt", "kc", "kb", "kt"})
    return keys | {"nf0": card.nf0, "nfref": card.nf_ref, "NfFF": card.fixed_nf if card.is_fixed else None}
