from dataclasses import replace

import numpy as np
import pytest

from gridtool.common.errors import InputError
from gridtool.lha import Block, Metadata, PDFSet, load, write

X = [3e-9, 1e-7, 1.1e-7, 2e-3, 0.31, 0.995, 1]
Q = [0.4, 1.5, 1.6, 4.5 - 1e-9, 4.5, 4.6, 50, 900, 1000, 4e4]


def from_formula(formula, x, q):
    return PDFSet("f", Metadata(), [Block(x, q, (21,), formula(x[:, None], q)[None, None])])


def test_a_quadratic_in_the_logarithms_is_exact_between_even_knots():
    def formula(x, q):
        return np.log(x) ** 2 * (1 + np.log(q) ** 2)

    pdf = from_formula(formula, np.geomspace(1e-5, 1, 11), np.geomspace(1, 1e4, 9))
    x, q = np.array([2e-4, 0.05]), np.array([5.0, 70, 2000])
    np.testing.assert_allclose(pdf.xf(x, q)[0, 0], formula(x[:, None], q), rtol=1e-12)


def test_a_power_law_continues_to_small_x_and_large_q():
    pdf = from_formula(lambda x, q: x**-0.2 * q**0.1, np.geomspace(1e-5, 1, 11), np.geomspace(1, 1e4, 9))
    assert pdf.xf(1e-10, 1e10).item() == pytest.approx(1000, rel=1e-12)


def test_a_threshold_belongs_to_the_block_above(toy):
    pdf = toy()
    below, at = pdf.xf(pdf.blocks[0].x[5], [4.5 - 1e-12, 4.5], [5])[0, 0, 0]
    assert (below, at) == (0, pdf.blocks[1].xf[0, 6, 5, 0])
    assert at > 0


def test_points_and_flavours_may_come_in_any_order(toy):
    pdf, order = toy(), [7, 0, 5, 2, 9, 3, 7]
    shuffled = pdf.xf(X[::-1], np.take(Q, order), [0, 22, 2])
    np.testing.assert_allclose(shuffled[:, [0, 2]], pdf.xf(X, Q, [21, 2])[:, :, ::-1][..., order], rtol=1e-12)
    assert not shuffled[:, 1].any()
    assert not pdf.xf(X, Q, [22]).any()


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"ForcePositive": 1},
        {"ForcePositive": 2},
        {"Interpolator": "log"},
        {"Interpolator": "linear"},
        {"Interpolator": "cubic"},
        {"Extrapolator": "nearest"},
    ],
    ids=str,
)
def test_each_method_equals_lhapdfs_as_a_members_own_key(keys, toy, tmp_path, by_lhapdf):
    pdf = toy()
    wavy = [replace(block, xf=block.xf * np.cos(np.log(block.x[:, None] * block.q))) for block in pdf.blocks]
    folder = write(replace(pdf, blocks=wavy, member_keys=[{}, keys, {}]), tmp_path / "toy")
    pids = [*pdf.pids, 22]
    xf, _ = by_lhapdf(folder, range(3), X, Q, pids)
    np.testing.assert_allclose(load(folder).xf(X, Q, pids), xf, rtol=1e-8, atol=1e-15)


@pytest.mark.parametrize("knots", [2, 3])
def test_a_block_of_few_q_knots_equals_lhapdfs(knots, folder, edit, by_lhapdf):
    def thin(lines):
        end, kept = lines.index("---", 3), [0, 1, 3] if knots == 3 else [0, 3]
        rows = [row for index, row in enumerate(lines[6:end]) if index % 4 in kept]
        return [*lines[:4], " ".join(np.take(lines[4].split(), kept)), lines[5], *rows, *lines[end:]]

    edit(folder / "toy_0000.dat", thin)
    pdf = load(folder)
    xf, _ = by_lhapdf(folder, range(3), X, Q, pdf.pids)
    np.testing.assert_allclose(pdf.xf(X, Q), xf, rtol=1e-8, atol=1e-15)


@pytest.mark.parametrize(("x", "q"), [(0, 10), (1.01, 10), (np.nan, 10), (0.1, 0), (0.1, -10), (0.1, np.inf)])
def test_unphysical_points_are_refused(x, q, toy):
    with pytest.raises(InputError, match="not physical"):
        toy().xf(x, q)


def test_a_partons_name_is_not_a_code(toy):
    with pytest.raises(InputError, match="21 for the gluon"):
        toy().xf(0.1, 10, "g")


def test_a_set_that_forbids_extrapolation_refuses_outside_points(toy):
    pdf = toy(extrapolator="error")
    assert pdf.xf(0.1, 1000, [21]).all()
    with pytest.raises(InputError, match=r"toy: The grid covers .* 1000 GeV"):
        pdf.xf(0.1, 1001)
