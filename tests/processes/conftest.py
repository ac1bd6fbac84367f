"""Fixtures for the tests of DIS tables."""

import importlib.util
from pathlib import Path

import pytest

from gridtool.common.files import shipped
from gridtool.evolution import TheoryCard
from gridtool.tables import Theory


@pytest.fixture(scope="session")
def import_benchmark():
    """`import_benchmark(name)` is the module of a script in benchmarks/."""

    def load(name):
        spec = importlib.util.spec_from_file_location(
            name, Path(__file__).parents[2] / "benchmarks" / f"{name}.py"
        )
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    return load


@pytest.fixture(scope="session")
def peer(import_benchmark):
    """yadism's own runner, a toy input, and `convolve(table, xf)`."""
    return import_benchmark("yadism_peer")


@pytest.fixture(scope="session")
def nnlo():
    return TheoryCard.read("nnlo")


@pytest.fixture(scope="session")
def shipped_theory():
    return Theory(shipped("theory/dis"))
