"""The strong coupling a = alpha_s / (4 pi), at many scales at once."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from gridtool.common.arrays import Floats
from gridtool.common.errors import InputError
from gridtool.evolution import _eko
from gridtool.evolution.card import TheoryCard

_STEPS = 64
_LARGEST_ALPHAS = 2.0


@cache
def beta(order: int, nf: int) -> tuple[float, ...]:
    """The coefficients in da / d ln Q^2 = -(beta_0 a^2 + beta_1 a^3 + ...)."""
    return tuple(_eko.module("eko.beta").beta_qcd((loop + 2, 0), nf) for loop in range(order + 1))


def crossings(nf_from: int, nf_to: int) -> list[tuple[int, int]]:
    """The flavour numbers before and after each threshold on the way."""
    step = 1 if nf_to > nf_from else -1
    return [(nf, nf + step) for nf in range(nf_from, nf_to, step)]


def log_ratio(card: TheoryCard, light: int) -> float:
    """ln(threshold^2 / mass^2) for the quark that follows `light` flavours."""
    return 2 * float(np.log((card.kc, card.kb, card.kt)[light - 3]))


def _run(card: TheoryCard, nf: int, a: Floats, log_q2_ratio: Floats) -> Floats:
    """Run at fixed nf: by EKO's expanded formulae, or exactly, by Runge-Kutta steps in 1 / a."""
    betas = np.array(beta(card.order, nf))
    if card.solution == "TRN" or card.order == 0:
        return _eko.module("eko.couplings").expanded_qcd(
            a, card.order + 1, betas[0], betas / betas[0], log_q2_ratio
        )

    def change(inverse: Floats) -> Floats:
        slope = np.polyval(betas[::-1], 1 / inverse)
        return np.where(inverse > 0, slope, np.nan) * log_q2_ratio / _STEPS

    inverse = 1 / a
    for _ in range(_STEPS):
        first = change(inverse)
        second = change(inverse + first / 2)
        third = change(inverse + second / 2)
        inverse = inverse + (first + 2 * second + 2 * third + change(inverse + third)) / 6
    return 1 / inverse


def _match(card: TheoryCard, a: Floats, before: int, after: int) -> Floats:
    """a (1 + sum of c_nl a^n L^l), to the card's order."""
    couplings, light = _eko.module("eko.couplings"), min(before, after)
    table = couplings.compute_matching_coeffs_up if after > before else couplings.compute_matching_coeffs_down
    terms = table("POLE", light)[: card.order + 1] @ log_ratio(card, light) ** np.arange(4)
    return a * (1 + np.polyval(terms[::-1], a))


def coupling(card: TheoryCard, q2: ArrayLike, nf: int) -> Floats:
    """a at each Q^2 with `nf` flavours, matched at every threshold between the reference and `nf`."""
    a, start, q2 = np.array(card.alphas / (4 * np.pi)), card.q_ref**2, np.asarray(q2, float)
    with np.errstate(all="ignore"):
        for before, after in crossings(card.nf_ref, nf):
            wall = card.thresholds[min(before, after) - 3] ** 2
            a, start = _match(card, _run(card, before, a, np.log(wall / start)), before, after), wall
        a = _run(card, nf, a, np.log(q2 / start))
    if not np.all((a > 0) & (4 * np.pi * a < _LARGEST_ALPHAS)):
        raise InputError(
            f"alpha_s with {nf} flavours is not perturbative at Q = {np.sqrt(q2.min()):g} GeV. "
            "Use a higher scale, or check the card's alphas, Qref and masses."
        )
    return a
