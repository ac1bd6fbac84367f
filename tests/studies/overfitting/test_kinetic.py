"""The kinetic energy, against curves whose slope is known."""

import numpy as np
import pytest
from scipy.integrate import quad

from gridtool.common.errors import InputError
from gridtool.lha import Block, Metadata, PDFSet
from gridtool.studies.overfitting.kinetic import kinetic_energy

SIZES = np.array([0.0, 1.0, 3.0])


def _waves(x_min=1e-6):
    """Members whose gluon is size sin(ln x) at 2 GeV and twice that at 20 GeV, and whose d quark is -size ln x."""
    x, q = np.geomspace(x_min, 1, 600), np.array([2.0, 5.0, 10.0, 20.0])
    shapes = np.array([np.sin(np.log(x)), -np.log(x)])
    xf = np.einsum("m,fx,q->mfxq", SIZES, shapes, 1 + np.log10(q / 2))
    return PDFSet("waves", Metadata(), [Block(x, q, (21, 1), xf)])


def test_values_and_action_equal_the_closed_form():
    found = kinetic_energy(_waves(), pids=[0, 1, 2])
    assert (found.q, found.pids, found.x[0], found.x[-1]) == (2.0, (21, 1, 2), 1e-5, 1.0)
    gluon, down, absent = found.values.swapaxes(0, 1)
    np.testing.assert_allclose(gluon, np.hypot(1, np.outer(SIZES, np.cos(np.log(found.x)))), rtol=5e-4)
    np.testing.assert_allclose(down.T, np.tile(np.hypot(1, SIZES), (len(found.x), 1)), rtol=1e-8)
    assert (absent == 1).all()
    lengths = [quad(lambda t, a=a: np.hypot(1, a * np.cos(t)), np.log(1e-5), 0)[0] for a in SIZES]
    np.testing.assert_allclose(found.action[:, 0], lengths, rtol=3e-4)
    assert f"{lengths[0]:.4f}" in repr(found) and "waves" in found._repr_html_()


def test_scale_and_points_can_be_chosen():
    found = kinetic_energy(_waves(), [0.1, 1e-6], 20, [1])
    assert found.x.tolist() == [1e-6, 0.1]
    np.testing.assert_allclose(found.values[:, 0, 0], np.hypot(1, 2 * SIZES), rtol=1e-8)


def test_nothing_is_extrapolated():
    assert kinetic_energy(_waves(1e-3)).x[0] == pytest.approx(1e-3)
    for options in ({"x": [1e-7, 0.1]}, {"x": [np.nan]}, {"x": []}, {"q": 1.65}):
        with pytest.raises(InputError, match="waves covers"):
            kinetic_energy(_waves(), **options)
