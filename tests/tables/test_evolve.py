"""Grid times evolved PDF equals FK table times initial PDF."""

import numpy as np
import pytest

from gridtool.common.errors import InputError
from gridtool.evolution import PIDS, TABLE_X, Evolution, TheoryCard
from gridtool.tables import evolve_grid, read_grid

# What is left is the interpolation on the tables' 50 knots, against 196 in the comparison.
INTERPOLATION = 5e-4
P, PBAR = 2212, -2212


@pytest.mark.parametrize("beams", [[P], [PBAR], [P, P], [P, PBAR], [PBAR, P], [PBAR, PBAR]], ids=str)
def test_table_equals_grid_times_evolved_pdf(make_grid, evolution, predict, pineappl_grid, beams):
    path = make_grid(beams=beams)
    table = evolve_grid(read_grid(path), evolution)
    assert predict(table) == pytest.approx(pineappl_grid(path), rel=INTERPOLATION)
    assert np.isin(table.x, TABLE_X).all()


def test_the_comparison_tells_the_beams_apart(make_grid, pineappl_grid):
    results = [pineappl_grid(make_grid(beams=beams))[0] for beams in ([P, P], [P, PBAR], [PBAR, P])]
    assert np.diff(np.sort(np.log(results))).min() > 10 * INTERPOLATION


@pytest.mark.parametrize("beams", [[P], [P, P]], ids=str)
def test_scales_interpolated_across_a_threshold(make_grid, evolution, predict, pineappl_grid, beams):
    path = make_grid(beams=beams, q2=[15.0, 20.0], spread=4.0)
    table = evolve_grid(read_grid(path), evolution)
    assert predict(table) == pytest.approx(pineappl_grid(path), rel=INTERPOLATION)


@pytest.mark.parametrize(
    ("keys", "flavours"),
    [
        ({"PTO": 1, "IC": 0, "Q0": 1.0}, 7),
        ({"PTO": 0, "MaxNfPdf": 6}, 9),
        ({"PTO": 1, "FNS": "FFNS", "NfFF": 3, "IC": 0}, 7),
        ({"PTO": 1, "Q0": 1.0}, 9),
    ],
    ids=["perturbative charm", "top", "fixed", "fitted charm below its threshold"],
)
def test_other_theories(make_grid, predict, pineappl_grid, toy, keys, flavours):
    evolution = Evolution(TheoryCard.model_validate(keys))
    channels = [[([2, -1], 1.0), ([3, 21], 1.0)], [([4, 21], 1.0), ([-5, 1], 1.0), ([6, 21], 9.0)]]
    path = make_grid(q2=[2.8, 2e5], channels=channels)
    table = evolve_grid(read_grid(path), evolution)
    present = np.array([flavours == 9 or abs(pid) != 4 for pid in PIDS])[:, None]
    expected = pineappl_grid(path, evolution=evolution)
    assert len(table.flavours) == flavours
    assert predict(table, lambda x: toy(x) * present) == pytest.approx(expected, rel=INTERPOLATION)


@pytest.mark.parametrize("beams", [[P], [P, P]], ids=str)
def test_knots_follow_a_grid_to_small_x(make_grid, evolution, predict, pineappl_grid, beams):
    path = make_grid(beams=beams, x_range=(1e-8, 1e-7))
    table = evolve_grid(read_grid(path), evolution)
    assert table.x[0] < 1e-8
    assert predict(table) == pytest.approx(pineappl_grid(path), rel=INTERPOLATION)


@pytest.mark.parametrize("beams", [[P], [P, P]], ids=str)
def test_bins_below_q0_have_no_prediction(make_grid, evolution, predict, beams):
    q02 = evolution.card.q0**2
    path = make_grid(beams=beams, q2=[1.0, q02 * 0.999, q02 * (1 - 1e-14), 10.0])
    table = evolve_grid(read_grid(path), evolution)
    assert np.isnan(predict(table)).tolist() == [True, True, False, False]
    assert table.defined.tolist() == [False, False, True, True]


def test_a_grid_wholly_below_q0(make_grid, evolution, predict):
    assert np.isnan(predict(evolve_grid(read_grid(make_grid(q2=[1.0])), evolution))).all()


def test_flavours_that_cancel_leave_no_channel(make_grid, evolution):
    path = make_grid(beams=[P], channels=[[([pid], 1 / 3) for pid in (-2, -1, 1, 2)]])
    assert evolve_grid(read_grid(path), evolution).flavours == ("Sigma", "g", "T8", "T15")


def test_photon_and_absent_top_count_as_zero(make_grid, evolution, predict):
    path = make_grid(channels=[[([22, 2], 1.0)], [([6, 21], 1.0)]])
    assert predict(evolve_grid(read_grid(path), evolution)).tolist() == [0, 0]


def test_weights_that_are_not_numbers_are_refused(make_grid, evolution):
    with pytest.raises(InputError, match=r"W\.pineappl\.lz4 has weights that are not finite"):
        evolve_grid(read_grid(make_grid(weight=np.nan)), evolution)
