import numpy as np
import pytest

from gridtool.common.errors import InputError
from gridtool.lha import load, write

Q = [
    0.15,
    0.55,
    0.95,
    1.2,
    1.4,
    1.41,
    3.3,
    4.499,
    4.5,
    4.6,
    4.75,
    4.8,
    30,
    91.2,
    100,
    172.9,
    173,
    180,
    1500,
    1e5,
]
LAMBDAS = {"AlphaS_Type": "analytic", "AlphaS_Lambda4": 0.296, "AlphaS_Lambda5": 0.213}
ODE = {"AlphaS_Type": "ode", "AlphaS_Qs": None, "AlphaS_Vals": None}
START = {"AlphaS_Reference": 0.118, "AlphaS_MassReference": 91.2}
THRESHOLDS = dict(
    zip(
        (f"Threshold{quark}" for quark in ("Down", "Up", "Strange", "Charm", "Bottom", "Top")),
        (0, 0, 0, 2.1, 6.3, 200),
        strict=True,
    )
)


@pytest.mark.parametrize(
    "keys",
    [
        {},
        *({**LAMBDAS, "AlphaS_OrderQCD": loops} for loops in (1, 2, 3, 4)),
        {**LAMBDAS, "AlphaS_Lambda3": 0.339, "NumFlavors": 6, **THRESHOLDS},
        {**LAMBDAS, "FlavorScheme": "fixed", "NumFlavors": 4},
        *({**ODE, **START, "AlphaS_OrderQCD": loops} for loops in (0, 3)),
        {**ODE, **START, "AlphaS_OrderQCD": 5, "NumFlavors": 6, **THRESHOLDS},
        {**ODE, **START, "AlphaS_OrderQCD": 2, "MBottom": 4.75, "FlavorScheme": "fixed", "NumFlavors": 4},
        {"AlphaS_Type": "ode", **START, "AlphaS_OrderQCD": 3},
    ],
    ids=lambda keys: " ".join(map(str, keys.values())),
)
def test_each_type_equals_lhapdfs(keys, toy, tmp_path, by_lhapdf):
    folder = write(toy(1, **keys), tmp_path / "toy")
    _, theirs = by_lhapdf(folder, [0], [], Q, [])
    ours = load(folder).alphas(Q)
    usable = theirs < 1e300
    assert usable[0, 3:].all()
    np.testing.assert_allclose(ours, np.where(usable, theirs, np.inf), rtol=1e-8)


def test_one_loop_running_has_its_closed_form(toy):
    one_loop = {"AlphaS_OrderQCD": 1, "FlavorScheme": "fixed"}
    q, beta0 = np.array([10.0, 50, 500]), 23 / (12 * np.pi)
    solved = toy(1, **ODE, **one_loop).alphas(q)[0]
    np.testing.assert_allclose(solved, 1 / (1 / 0.118 + beta0 * np.log(q**2 / 91.2**2)), rtol=1e-5)
    expanded = toy(1, **LAMBDAS, **one_loop).alphas(q)[0]
    np.testing.assert_allclose(expanded, 1 / (beta0 * np.log(q**2 / 0.213**2)), rtol=1e-7)


def test_a_table_keeps_its_step_and_is_constant_above_its_end(toy):
    pdf = toy()
    values = pdf.metadata.alphas_vals
    np.testing.assert_allclose(pdf.alphas([4.5 - 1e-12, 4.5, 1e6])[1], [values[3], values[4], values[-1]])


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"AlphaS_Vals": [0.3, 0.2]}, "AlphaS_Qs has 11 entries and AlphaS_Vals has 2"),
        ({"AlphaS_Qs": [3, 2, 5], "AlphaS_Vals": [0.3, 0.2, 0.1]}, "must rise"),
        ({"AlphaS_Type": None}, "needs AlphaS_Lambda"),
        ({**LAMBDAS, "AlphaS_OrderQCD": 0}, "counts loops"),
        ({**ODE, "AlphaS_MZ": None}, "needs a starting value"),
    ],
)
def test_keys_that_define_no_coupling_are_named(keys, cause, toy):
    with pytest.raises(InputError, match=f"toy: .*{cause}"):
        toy(**keys).alphas(10)
