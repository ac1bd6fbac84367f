"""Evolution against `eko.solve`: CPU time for each scale on 50 knots, and agreement where EKO is right.

    python benchmarks/evolution.py

EKO first compiles for 10 to 20 minutes, which is not counted; numba keeps the result (see NUMBA_CACHE_DIR).
"""

import os
import tempfile
import time
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import eko
import numpy as np
from ekobox.cards import example

from gridtool.cli._shared import print_table
from gridtool.evolution import PIDS, SET_X, TABLE_X, Evolution, TheoryCard, evolve


def eko_operator(card, x, q, nf):
    """EKO's operator from the card's Q0, as `E[pid_out, x_out, pid_in, x_in]` on x f."""
    theory, operator = example.raw_theory(), example.raw_operator()
    theory.update(order=[card.order + 1, 0], matching_order=[card.order, 0])
    theory["couplings"].update(alphas=card.alphas, ref=(card.q_ref, card.nf_ref))
    theory["heavy"].update(
        masses=[[mass, np.nan] for mass in card.masses], matching_ratios=[card.kc, card.kb, card.kt]
    )
    operator.update(init=(card.q0, card.nf0), mugrid=[(q, nf)], xgrid=list(x))
    operator["configs"].update(
        evolution_method="truncated" if card.solution == "TRN" else "iterate-exact",
        inversion_method="exact" if card.inverts_exactly else "expanded",
        ev_op_iterations=60,
        n_integration_cores=1,
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "eko.tar"
        eko.solve(eko.TheoryCard.from_dict(theory), eko.OperatorCard.from_dict(operator), path)
        with eko.EKO.read(path) as solved:
            ((_, result),) = solved.items()
            return result.operator[1:, :, 1:] * (x[:, None, None] / x)


def smooth_pdf(x):
    """`xf[1, pid, x]` with valence quarks, a sea and some charm."""
    sea = 0.2 * x**-0.1 * (1 - x) ** 6
    partons = {pid: sea / abs(pid) for pid in (-3, -2, -1, 1, 2, 3)} | {21: 8 * sea / (1 + x)}
    partons |= dict.fromkeys((-4, 4), 0.2 * x**1.5 * (1 - x) ** 4)
    partons[2] = partons[2] + 5 * x**0.8 * (1 - x) ** 3
    return np.array([[partons.get(pid, 0 * x) for pid in PIDS]])


def difference(card, q, nf):
    """The largest relative difference from EKO in g and u, for 1e-3 < x < 0.5, on knots from 1e-4."""
    x = TABLE_X[TABLE_X > 1e-4]
    operators = Evolution(card).operators(x, q**2, nf)[0], eko_operator(card, x, q, nf)
    ours, theirs = (
        np.tensordot(each, smooth_pdf(x)[0])[[PIDS.index(21), PIDS.index(2)]] for each in operators
    )
    bulk = (x > 1e-3) & (x < 0.5)
    return np.abs(ours[:, bulk] / theirs[:, bulk] - 1).max()


def seconds(job, *arguments):
    start = time.process_time()
    job(*arguments)
    return time.process_time() - start


def main():
    card = TheoryCard()
    eko_operator(card, np.geomspace(0.01, 1, 5), 10.0, 5)
    # One segment and no matching: the least that a further scale costs EKO.
    peer = seconds(eko_operator, card, TABLE_X, 4.0, 4)
    with tempfile.TemporaryDirectory() as os.environ["GRIDTOOL_CACHE"]:
        first = seconds(Evolution(card).operators, TABLE_X, 16.0)
        one = seconds(Evolution(card).operators, TABLE_X, 16.0)
        many = seconds(Evolution(card).operators, TABLE_X, np.geomspace(3, 1e7, 500)) / 500
        whole = seconds(evolve, smooth_pdf(SET_X).repeat(100, 0), SET_X, card)
        miss = difference(card.changed(order=1), 4.0, 4)
    rows = {
        "eko.solve, compiled": peer,
        "gridtool, first call, empty cache": first,
        "gridtool, one scale": one,
        "gridtool, each of 500 scales": many,
    }
    print_table(
        ["NNLO operator, 50 knots", "CPU s a scale", "eko / this"],
        [[name, f"{cost:.3g}", f"{peer / cost:.0f}"] for name, cost in rows.items()],
    )
    print(f"101 members to a set of 196 x 50 knots: {whole:.2f} CPU s")
    print(f"Largest relative difference from EKO at NLO: {miss:.1e}")


if __name__ == "__main__":
    main()
