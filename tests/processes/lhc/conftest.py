"""Fixtures for the tests of Z, W and Higgs grids."""

import itertools

import numpy as np
import pytest

from gridtool.processes.lhc import GridCard, make_grid


@pytest.fixture(scope="session")
def bench(import_benchmark):
    """The comparisons of benchmarks/grids.py, and its `convolve`, which is PineAPPL's."""
    return import_benchmark("grids")


@pytest.fixture(scope="session")
def nnpdf40(bench, published_sets):
    return bench.published()


@pytest.fixture(scope="session")
def toy():
    """`xf(pid, x, q2)` and `alphas(q2)`: every flavour has its own shape, and all change with the scale."""

    def xf(pid, x, q2):
        t = np.log(q2 / 1e4)
        if pid == 21:
            return 2 * x ** (-0.35 - 0.02 * t) * (1 - x) ** (7 + 0.2 * t)
        sea = (0.2 - 0.025 * abs(pid) + 0.005 * pid) * x ** (-0.3 - 0.02 * t) * (1 - x) ** 8
        return sea + {1: 1.3 * (1 - x), 2: 2.5}.get(pid, 0) * x**0.6 * (1 - x) ** (3.5 + 0.1 * t)

    return xf, lambda q2: 0.118 / (1 + 0.072 * np.log(q2 / 8315))


@pytest.fixture
def make(tmp_path):
    """`make(**keys)` makes the grid of the card with these keys."""
    numbers = itertools.count()
    return lambda **keys: make_grid(GridCard(**keys), tmp_path / f"{next(numbers)}.pineappl.lz4")
