"""Fixtures for the tests of DIS tables."""

import importlib.util
from pathlib import Path

import pytest

from gridtool.common.files import shipped
from gridtool.evolution import TheoryCard
from gridtool.tables import Theory


@pytest.fixture(scope="session")
def peer():
    """yadism's own runner, a toy input, and `convolve(table, xf)`."""
    path = Path(__file__).parents[2] / "benchmarks" / "yadism_peer.py"
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="session")
def nnlo():
    return TheoryCard.read("nnlo")


@pytest.fixture(scope="session")
def shipped_theory():
    return Theory(shipped("theory/dis"))
