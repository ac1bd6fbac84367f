"""A set at the theory's Q0, where FK tables act on it, and what in it disagrees with that theory."""

import math

import numpy as np

from gridtool.common.arrays import Floats
from gridtool.common.errors import InputError
from gridtool.evolution import PIDS, TO_EVOLUTION, TheoryCard
from gridtool.lha import PDFSet

_ROUNDING = 1e-6
_ALPHAS_TOLERANCE = 5e-5  # Covers quoting alpha_s at 91.1876 or at 91.2 GeV.


def initial_values(pdf: PDFSet, card: TheoryCard, x: Floats) -> Floats:
    """x f at Q0 as `[member, flavour, x]`, in `EVOLUTION_BASIS`. Quarks that Q0 lacks count as zero."""
    if card.nf0 != card.nf(card.q0):
        raise InputError(
            f"The theory has nf0 = {card.nf0}, but a set has {card.nf(card.q0)} active flavours at its Q0 = "
            f"{card.q0:g} GeV, so its tables cannot act on a set. Use a theory whose nf0 is the number at Q0."
        )
    lowest = max(grid[0].q[0] for grid in pdf.grids)
    if card.q0 < lowest * (1 - _ROUNDING):
        raise InputError(
            f"{pdf.name} starts at Q = {lowest:g} GeV, above the theory's Q0 = {card.q0:g} GeV, where FK "
            "tables act on it. Use a theory with a higher Q0."
        )
    quarks = max(card.input_quarks)
    columns = [column for column, pid in enumerate(PIDS) if pid == 21 or abs(pid) <= quarks]
    xf = pdf.xf(np.minimum(x, 1), [max(card.q0, lowest)], [PIDS[column] for column in columns])
    return TO_EVOLUTION[:, columns] @ xf[..., 0]


def theory_differences(pdf: PDFSet, card: TheoryCard) -> list[str]:
    """How the alpha_s, masses and order of a set's first member differ from a theory's, one phrase each."""
    info = pdf.member_metadata[0]
    found = []
    try:
        alphas = pdf.alphas([card.q_ref])[0, 0]
    except InputError:
        found.append("it gives no alpha_s")
    else:
        if abs(alphas - card.alphas) > _ALPHAS_TOLERANCE:
            found.append(f"alpha_s({card.q_ref:g} GeV) is {alphas:.5f}, not {card.alphas:g}")
    for quark, mass in zip(("charm", "bottom", "top"), card.masses, strict=True):
        own = getattr(info, f"m_{quark}")
        if f"m_{quark}" in info.model_fields_set and not math.isclose(own, mass, rel_tol=1e-4):
            found.append(f"the {quark} mass is {own:g} GeV, not {mass:g}")
    if info.order_qcd not in (None, card.order):
        found.append(f"the order is {'N' * (info.order_qcd or 0)}LO, not {'N' * card.order}LO")
    return found
