"""Users' own measurements, from a CSV table or a commondata folder."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from gridtool.common.arrays import Bools, Floats
from gridtool.common.errors import InputError, did_you_mean
from gridtool.likelihood.entries import RESERVED_TYPES, OwnDataset
from gridtool.likelihood.measurements import Measurement, Recipe, read_commondata
from gridtool.likelihood.operations import OPERATIONS
from gridtool.likelihood.sheets import Sheet, label, read_sheet
from gridtool.tables.files import table_name

_DIS_VARIABLES = ("x", "Q2", "y")


def own_measurement(entry: OwnDataset) -> Measurement:
    """The measurement of an entry, before cuts. Its recipe's tables are those of `own_sources`, if it has any."""
    if entry.commondata is None:
        found = _from_table(entry)
    else:
        found = read_commondata(Path(entry.commondata), entry.observable, entry.variant)
        for variable in [*entry.columns.values(), *(v for v in _needed(entry) if v not in entry.columns)]:
            if variable not in found.kinematics:
                raise InputError(
                    f"{entry.commondata} has no variable '{variable}', only {', '.join(found.kinematics)}. "
                    "Say which is meant, as in 'columns: {Q2: k2}'."
                )
        renamed = {name: found.kinematics[variable] for name, variable in entry.columns.items()}
        found = replace(found, name=entry.name, kinematics=found.kinematics | renamed)
    if entry.reaction and not found.process_type.startswith("DIS_"):
        reaction = entry.reaction[0]
        heavy = reaction.process != "CC" and reaction.heaviness in ("charm", "bottom")
        kind = "DIS_CC" if reaction.process == "CC" else "DIS_NC" + heavy * f"_{reaction.heaviness.upper()}"
        found = replace(found, process_type=kind)
    return replace(found, recipe=_recipe(entry, found.recipe))


def check_shared(entries: Sequence[OwnDataset], measurements: Sequence[Measurement]) -> None:
    """Refuse a shared source that only one measurement has, as a mistyped name would silently be."""
    for entry in entries:
        others = {kind for each in measurements if each.name != entry.name for kind in each.types}
        for header, source in entry.uncertainties.items():
            if source.shared is not None and source.shared not in others:
                raise InputError(
                    f"{entry.name}: '{header}' is shared as '{source.shared}', which no other dataset has."
                    f"{did_you_mean(source.shared, sorted(others.difference(RESERVED_TYPES)))} "
                    "Correct the name, or write 'correlation: correlated' in its place."
                )


def _needed(entry: OwnDataset) -> tuple[str, ...]:
    """The variables that its reactions depend on."""
    return _DIS_VARIABLES[: max((2 + reaction.needs_y for reaction in entry.reaction), default=0)]


def _recipe(entry: OwnDataset, given: Recipe | None) -> Recipe:
    """The recipe of a commondata folder, unless it has none or reactions replace it; else the entry's own."""
    if given is not None and not entry.reaction:
        if entry.operation is not None:
            raise InputError(f"{entry.name}: its metadata.yaml gives the operation. Remove 'operation'.")
        recipe = given
    else:
        names = list(map(table_name, entry.files)) or [entry.name] * len(entry.reaction)
        if len(set(names)) < len(names):
            names = [f"{name}_{place}" for place, name in enumerate(names, 1)]
        if not names:
            raise InputError(f"{entry.commondata} names no tables. Give a 'reaction', 'grid' or 'fktable'.")
        recipe = Recipe([[name] for name in names], entry.operation or "NULL")
        if OPERATIONS[recipe.operation].operands != len(names):
            fitting = [name for name, each in OPERATIONS.items() if each.operands == len(names)]
            remedy = f"Set it to one of {', '.join(fitting)}." if fitting else "List another number of them."
            raise InputError(f"{entry.name}: 'operation' must combine its {len(names)} predictions. {remedy}")
    if entry.factor != 1 and recipe.operation in ("RATIO", "SMN", "COM", "ASY"):
        raise InputError(f"{entry.name}: 'factor' would cancel in a ratio. Remove it, and scale the data.")
    return replace(recipe, conversion_factor=recipe.conversion_factor * entry.factor)


def _from_table(entry: OwnDataset) -> Measurement:
    assert entry.table is not None
    variables = {name: name for name in ("value", *_needed(entry))} | entry.columns
    expected = dict.fromkeys(variables.values(), "columns") | dict.fromkeys(
        entry.uncertainties, "uncertainties"
    )
    sheet = read_sheet(Path(entry.table), expected)
    taken = set(map(label, [*expected, *entry.ignore]))
    variables = {v: v for v in _DIS_VARIABLES if label(v) not in taken and sheet.header(v)} | variables
    headers = {name: str(sheet.header(header)) for name, header in variables.items()}
    sources = [(str(sheet.header(header)), source) for header, source in entry.uncertainties.items()]
    used = [*headers.values(), *(header for header, _ in sources)]
    _check_columns(sheet, used, entry.ignore)

    numbers = sheet.numbers(used, entry.decimal)
    for header in headers.values():
        _refuse(sheet, header, _has_percent(sheet, header), "is in percent. Write it as a plain number.")
    kinematics = {name: numbers[header] for name, header in headers.items()}
    values = kinematics.pop("value")
    is_dis = {"x", "Q2"} <= kinematics.keys()
    if is_dis:  # The cuts would drop such points without a word.
        x, q2, y = (kinematics.get(name, np.zeros(len(values))) for name in _DIS_VARIABLES)
        _refuse(sheet, headers["x"], (x <= 0) | (x >= 1), "is no Bjorken x, between 0 and 1. Correct it.")
        _refuse(sheet, headers["Q2"], q2 <= 0, "is no Q^2, which is positive and in GeV^2. Correct it.")
        _refuse(
            sheet, headers.get("y", ""), (y < 0) | (y > 1), "is no inelasticity, from 0 to 1. Correct it."
        )

    for header, source in sources:
        _check_uncertainty(sheet, header, numbers[header], source.percent, source.kind != "UNCORR")
    return Measurement(
        name=entry.name,
        process_type="DIS" if is_dis else "OWN",
        values=values,
        uncertainties=np.column_stack([numbers[h] * (values / 100 if s.percent else 1) for h, s in sources]),
        types=tuple(source.kind for _, source in sources),
        multiplicative=np.array([source.scales for _, source in sources]),
        kinematics=kinematics,
    )


def _check_columns(sheet: Sheet, used: list[str], ignored: Sequence[str]) -> None:
    """Each column of numbers has one use, so that no uncertainty is forgotten or counted twice."""
    for header, cells in sheet.columns.items():
        if used.count(header) > 1:
            raise InputError(f"{sheet.path}: the dataset's entry uses the column '{header}' twice. Keep one.")
        has_numbers = any(re.match(r"\W*\d", cell) for cell in cells)
        if has_numbers and header not in used and label(header) not in map(label, ignored):
            raise InputError(
                f"{sheet.path}: the dataset's entry does not say what the column '{header}' is. "
                "List it under 'uncertainties', 'columns' (a variable for cuts) or 'ignore'."
            )


def _check_uncertainty(sheet: Sheet, header: str, sizes: Floats, percent: bool, correlated: bool) -> None:
    if not correlated:
        _refuse(sheet, header, sizes < 0, "is negative, as only a correlated shift can be. Correct it.")
    signs = np.array([cell.endswith("%") for cell in sheet.columns[header]])
    if not percent:
        remedy = "If that is percent of the value, give the column 'percent: true'; if not, remove the %."
        _refuse(sheet, header, _has_percent(sheet, header), f"is in percent. {remedy}")
    elif signs.any():
        remedy = "Give every cell of the column a % sign, or none."
        _refuse(sheet, header, ~signs & (sizes != 0), f"could be a percentage or a fraction. {remedy}")


def _has_percent(sheet: Sheet, header: str) -> Bools:
    return np.array(["%" in header + cell for cell in sheet.columns[header]])


def _refuse(sheet: Sheet, header: str, bad: Bools, problem: str) -> None:
    if bad.any():
        raise sheet.error(header, int(bad.argmax()), problem)
