import numpy as np
import pytest

from gridtool.common.errors import InputError
from gridtool.tables import FKTable, fktable

X = np.array([0.01, 0.1, 0.3, 0.6])
RANDOM = np.random.default_rng(0)
XF = RANDOM.normal(size=(5, 3, 4))
DIS = FKTable(X, ("Sigma", "g", "V"), np.array([[2], [0], [1]]), RANDOM.normal(size=(3, 3, 4)))
HADRONIC = FKTable(X, DIS.flavours, np.array([[0, 1], [1, 0], [2, 2]]), RANDOM.normal(size=(3, 3, 4, 4)))
both = pytest.mark.parametrize("table", [DIS, HADRONIC], ids=["dis", "hadronic"])


def with_weights(table, weights):
    return FKTable(table.x, table.flavours, table.channels, weights, "T")


def test_dis_is_the_sum_of_its_formula():
    assert DIS.convolve(XF) == pytest.approx(np.einsum("bci,mci->mb", DIS.weights, XF[:, [2, 0, 1]]))


@pytest.mark.parametrize("at_once", [2**22, 32])
def test_hadronic_is_the_sum_of_its_formula(monkeypatch, at_once):
    monkeypatch.setattr(fktable, "_NUMBERS_AT_ONCE", at_once)
    expected = np.einsum("bcij,mci,mcj->mb", HADRONIC.weights, XF[:, [0, 1, 2]], XF[:, [1, 0, 2]])
    assert HADRONIC.convolve(XF) == pytest.approx(expected)


@both
def test_values_on_other_flavours_are_refused(table):
    with pytest.raises(ValueError, match="shape"):
        table.convolve(np.zeros((1, 13, 4)))


@both
@pytest.mark.parametrize("bins", [[2, 0, 2], np.array([True, False, True])])
def test_select_keeps_the_order_asked_for(table, bins):
    assert table.select(bins).convolve(XF) == pytest.approx(table.convolve(XF)[:, bins])


@both
def test_selecting_no_bin_gives_no_prediction(table):
    empty = table.select([])
    assert empty.convolve(np.ones((2, len(empty.flavours), len(empty.x)))).shape == (2, 0)


@both
def test_scaled_multiplies_each_bin(table):
    assert table.scaled([2, 0, -1]).convolve(XF) == pytest.approx(table.convolve(XF) * [2, 0, -1])
    with pytest.raises(ValueError, match="3 bins"):
        table.scaled(np.ones(1))


@both
@pytest.mark.parametrize("unused", [0, 1])
def test_select_drops_what_its_bins_do_not_use(table, unused):
    weights = table.weights.copy()
    weights[1, table.channels[:, 0] == 2] = weights[1, :, unused] = weights[1, ..., unused] = 0
    table = with_weights(table, weights)
    one = table.select([1])
    assert one.flavours == ("Sigma", "g")
    assert one.x.tolist() == np.delete(X, unused).tolist()
    assert one.convolve(np.delete(XF[:, :2], unused, axis=2)) == pytest.approx(table.convolve(XF)[:, [1]])


@both
def test_an_undefined_bin_is_nan_and_cannot_be_selected(table):
    weights = table.weights.copy()
    weights[1] = np.nan
    broken = with_weights(table, weights)
    assert np.isnan(broken.convolve(XF)[:, 1]).all()
    assert broken.select([0, 2]).convolve(XF) == pytest.approx(table.convolve(XF)[:, [0, 2]])
    with pytest.raises(InputError, match=r"T has no prediction.*bin 1.*q2min"):
        broken.select([0, 1])
