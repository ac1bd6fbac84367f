"""The cache gives the right arrays whatever a kill, a full disk, damage or another run has left in it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gridtool.common.cache import cached_arrays


def use():
    assert cached_arrays("kind", "key", lambda: {"a": np.arange(5.0)})["a"].tolist() == [0, 1, 2, 3, 4]


@pytest.fixture(autouse=True)
def cache(faults, monkeypatch):
    monkeypatch.setenv("GRIDTOOL_CACHE", str(faults.root))


def test_runs_at_once_after_one_that_stopped(faults):
    for state in (*faults.killed([use]), *faults.failed([use], {})):
        faults.restore(state)
        with ThreadPoolExecutor(4) as pool:
            for run in [pool.submit(use) for _ in range(4)]:
                run.result()


def test_any_changed_byte(faults):
    use()
    whole = (path := faults.root / "kind" / "key.npz").read_bytes()
    for at, byte in enumerate(whole):
        for bit in (1, 128):
            path.write_bytes(whole[:at] + bytes([byte ^ bit]) + whole[at + 1 :])
            use()
