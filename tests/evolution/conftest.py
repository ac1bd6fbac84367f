"""The toy PDF of the Les Houches benchmark (hep-ph/0204316), its cards, and sums over x."""

import numpy as np
import pytest

from gridtool.evolution import PIDS, SET_X, TheoryCard, interpolation_weights


@pytest.fixture(scope="session")
def toy():
    """`toy(x)` is `xf[1, pid, x]`."""

    def values(x=SET_X):
        dbar = 0.1939875 * x**-0.1 * (1 - x) ** 6
        ubar = (1 - x) * dbar
        strange = 0.2 * (ubar + dbar)
        partons = {
            21: 1.7 * x**-0.1 * (1 - x) ** 5,
            1: 3.06432 * x**0.8 * (1 - x) ** 4 + dbar,
            2: 5.1072 * x**0.8 * (1 - x) ** 3 + ubar,
            -1: dbar,
            -2: ubar,
            3: strange,
            -3: strange,
        }
        return np.array([[partons.get(pid, 0 * x) for pid in PIDS]])

    return values


@pytest.fixture(scope="session")
def houches():
    """`houches(order, scheme)` is the benchmark's card."""

    def card(order, scheme="VFNS"):
        nf, q0 = 4 if scheme == "FFNS" else 3, 2**0.5
        return TheoryCard(
            PTO=order, FNS=scheme, NfFF=4, ModEv="EXA", IC=0, Q0=q0, nf0=nf, Qref=q0, nfref=nf, alphas=0.35,
            mc=q0, mb=4.5, mt=175,
        )  # fmt: skip

    return card


@pytest.fixture(scope="session")
def quadrature():
    """Nodes and weights for integrals in x over [1e-9, 1]."""
    nodes, weights = np.polynomial.legendre.leggauss(3)
    half = np.diff(SET_X)[:, None] / 2
    return (SET_X[:-1, None] + half * (1 + nodes)).ravel(), (half * weights).ravel()


@pytest.fixture(scope="session")
def moment(quadrature):
    """`moment(n) @ xf[x]` is the integral of x^(n-1) f, from values at `SET_X`."""
    x, dx = quadrature
    return lambda n: (dx * x ** (n - 2.0)) @ interpolation_weights(SET_X, x)
