import numpy as np
import pytest

from gridtool.common.errors import InputError
from gridtool.lha import load, write


# The expected figures are LHAPDF 6.5.6's.
@pytest.mark.parametrize(
    ("error_type", "level", "values", "expected"),
    [
        ("replicas", None, [100, 1, 2, 3, 4], (2.5, 1.290994, 1.290994)),
        ("replicas", 90, [1e30, 1, 2, 3, 4], (2.5, 1.290994, 1.290994)),
        ("hessian", None, [10, 11, 8, 13, 10.5], (10, 3.162278, 2)),
        ("hessian", 90, [10, 11, 9], (10, 0.607957, 0.607957)),
        ("symmHessian+as", None, [10, 13, 9, 14], (10, 5, 3.162278)),
        ("replicas+as", None, [100, 1, 2, 3, 4, 1.5, 3.5], (2.5, 1.632993, 1.632993)),
    ],
)
def test_known_values(error_type, level, values, expected, toy):
    errors = toy(len(values), error_type=error_type, error_conf_level=level).uncertainty(values)
    assert (errors.central, errors.plus, errors.minus) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("kind", ["replicas", "hessian", "symmhessian"])
@pytest.mark.parametrize("suffix", ["", "+as+mb", "+mur*muf", "+$mc+#cut"])
def test_every_error_type_equals_lhapdfs(kind, suffix, toy, tmp_path, oracle):
    folder = write(toy(11, error_type=kind + suffix, error_conf_level=90, x_knots=4), tmp_path / "toy")
    values = np.random.default_rng(1).normal(10, 1, (11, 8))
    code = """
        pdfs = lhapdf.getPDFSet("toy")
        errors = [pdfs.uncertainty(row, 95) for row in rows]
        result = [[u.central, u.errplus, u.errminus, u.errsymm, u.errplus_pdf, u.errminus_pdf, u.errsymm_pdf,
                   pdfs.correlation(row, rows[0])] for u, row in zip(errors, rows)]
    """
    pdf = load(folder)
    ours = [*vars(pdf.uncertainty(values, level=95)).values(), pdf.correlation(values, values[:, 0])]
    np.testing.assert_allclose(np.transpose(ours), oracle(code, path=tmp_path, rows=values.T), rtol=1e-8)


def test_variations_stay_out_of_the_core_statistics(toy):
    a, b = np.random.default_rng(2).normal(size=(2, 9))
    a[[0, 7, 8]] = 1e6
    pdf = toy(9, error_type="replicas+as")
    assert pdf.uncertainty(a).core_symmetric == pytest.approx(a[1:7].std(ddof=1))
    assert pdf.correlation(a, b) == pytest.approx(np.corrcoef(a[1:7], b[1:7])[0, 1])
    assert np.isnan(pdf.correlation(a, np.ones(9)))


@pytest.mark.parametrize(
    ("members", "keys", "cause"),
    [
        (3, {"error_type": None}, "ErrorType is not given"),
        (3, {"error_type": "bootstrap"}, "'bootstrap' is not known"),
        (2, {}, "only 2 members"),
        (3, {"error_type": "hessian+as"}, "only 3 members"),
        (4, {"error_type": "hessian"}, "half a pair"),
        (3, {"error_type": "hessian", "error_conf_level": 0.68}, "ErrorConfLevel is 0.68"),
    ],
)
def test_the_cause_of_no_uncertainty_is_named(members, keys, cause, toy):
    with pytest.raises(InputError, match=f"toy: .*{cause}"):
        toy(members, **keys).uncertainty(np.ones(members))


def test_an_uncertainty_needs_every_member_in_its_place(folder):
    with pytest.raises(InputError, match="only some members"):
        load(folder, [2, 1, 0]).uncertainty([1, 2, 3])
    with pytest.raises(InputError, match="one row for each of 3"):
        load(folder).uncertainty(np.ones((2, 3)))
