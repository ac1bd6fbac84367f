"""Cross sections as the rows of a table, of a CSV file, or as JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gridtool.common.arrays import Floats, json_lists
from gridtool.common.cells import csv_cell
from gridtool.xsec.observables import MATTERS
from gridtool.xsec.results import CrossSection


def _with_total(result: CrossSection) -> list[CrossSection]:
    """A result, and its total if its bins are known to add up to a cross section."""
    return [result, result.total()] if result.bins.shows_total else [result]


def record(result: CrossSection) -> dict[str, Any]:
    """All of a result, for JSON."""

    def numbers(each: CrossSection) -> dict[str, Any]:
        arrays = {**each.columns(), "extrapolated": each.extrapolated, "members": each.members}
        varied = None if each.varied is None else json_lists(each.varied)
        lists = {key: json_lists(values) for key, values in arrays.items()}
        return {
            "unit": each.bins.unit,
            "normalisations": each.bins.widths,
            "limits": json_lists(each.bins.limits),
            **lists,
            "scale_variations": varied,
        }

    own, *total = map(numbers, _with_total(result))
    words = {
        "name": result.name,
        "set": result.set,
        "description": result.description,
        "orders": result.orders,
    }
    return {**words, "variables": result.bins.variables, **own, "total": total[0] if total else None}


def labels(results: Sequence[CrossSection]) -> list[str]:
    """A name for each bin of these results, in order."""
    return [
        f"{each.name}@{index}" if len(each.bins) > 1 else each.name
        for each in results
        for index in range(len(each.bins))
    ]


def correlation_record(results: Sequence[CrossSection], matrix: Floats) -> dict[str, Any]:
    """One set's correlations, for JSON."""
    return {"set": results[0].set, "labels": labels(results), "matrix": json_lists(matrix)}


def sheet(
    by_set: Sequence[Sequence[CrossSection]], matrices: Sequence[Floats] = (), members: Sequence[int] = ()
) -> Iterator[list[str]]:
    """CSV cells: a header, then a row for each bin and total, with each set's correlations if they are given.

    `members` are as for `table`.
    """
    numbered = bool(members) or any(results[0].separate for results in by_set)
    correlated = [f"correlation_{label}" for label in labels(by_set[0]) if matrices]
    header = [
        "set",
        "name",
        "bin",
        "range",
        "unit",
        *by_set[0][0].columns(),
        "extrapolated",
        *correlated,
        "orders",
        *(["member"] if numbered else []),
    ]
    yield [*map(csv_cell, header)]
    for number, results in enumerate(by_set):
        rows = iter(matrices[number].tolist() if matrices else ())
        own: Sequence[int | str] = members or results[0].separate or [""] * numbered
        for result in results:
            for is_total, each in enumerate(_with_total(result)):
                numbers = np.column_stack([*each.columns().values(), each.extrapolated]).tolist()
                for index, (label, values) in enumerate(zip(each.bins.labels(), numbers, strict=True)):
                    others = [""] * len(correlated) if is_total else next(rows, [])
                    words = each.set, each.name, "total" if is_total else index, label, each.bins.unit
                    yield [*map(csv_cell, (*words, *values, *others, each.orders, *own[:1]))]
                    for member, value in zip(own[1:], each.members[1:, index], strict=False):
                        unknown = [""] * (len(values) - 1 + len(others))
                        yield [*map(csv_cell, (*words, float(value), *unknown, each.orders, member))]


def heading(result: CrossSection) -> list[str]:
    """The lines above a result's table."""
    lines = [f"{result.name}: {result.description}" if result.description else result.name, result.orders]
    if (result.bins.widths != 1).any():
        quantity = f", to give {result.bins.quantity}" if result.bins.quantity else ""
        lines.append(f"Each bin is divided by the grid's normalisation{quantity}.")
    return lines


def table(results: Sequence[CrossSection], members: Sequence[int] = ()) -> tuple[list[str], list[list[str]]]:
    """The header and the rows of one observable for several sets. Columns that no row fills are left out.

    `members` are the numbers of the members, if only some were read: each then has rows of its own, as separate
    PDFs always do.
    """
    several = len(results[0].bins) > 1
    rows = []
    for is_total, same in enumerate(zip(*map(_with_total, results), strict=True)):
        columns = [each.columns() for each in same]
        for index, label in enumerate(same[0].bins.labels()):
            where = {"bin": "total" if is_total else str(index) if several else "", "range": label}
            reference = same[0].central[index] or np.nan
            for each, own in zip(same, columns, strict=True):
                cells = _cells(each, {key: float(values[index]) for key, values in own.items()}, index)
                numbers = members or each.separate
                for place, number in enumerate(numbers or [None]):
                    value = each.members[place, index] if numbers else each.central[index]
                    name = f"{each.set}, member {number}" if numbers else each.set
                    row = {"set": name, **where, "value": f"{value:#.6g}".rstrip("."), "unit": each.bins.unit}
                    ratio = f"{value / reference:.4f}" if len(results) > 1 else ""
                    rows.append(row | (dict.fromkeys(cells, "") if place else cells) | {"ratio": ratio})
    header = [key for key in rows[0] if any(row[key] for row in rows)]
    return header, [[row[key] for key in header] for row in rows]


def _cells(result: CrossSection, own: dict[str, float], index: int) -> dict[str, str]:
    def percent(up: float, down: float | None = None) -> str:
        if not own["central"] or not np.isfinite(up / own["central"]):
            return ""
        scale = 100 / abs(own["central"])
        return f"{scale * up:.2g}%" if down is None else f"+{scale * up:.2f}% -{scale * down:.2f}%"

    kinds = "+".join(map("*".join, result.errors.envelopes)) if result.errors else ""
    combined = percent(own["error_plus"], own["error_minus"])
    share = result.extrapolated[index]
    return {
        "PDF": percent(own["pdf_plus"], own["pdf_minus"]),
        "PDF+alpha_s": combined if kinds == "as" else "",
        "PDF+variations": f"{combined} ({kinds})" if kinds not in ("", "as") else "",
        "scale": percent(own["scale_plus"], own["scale_minus"]),
        "integration": percent(own["integration_error"]),
        "extrapolated": f"{100 * share:.3g}%" if share > MATTERS else "",
    }
