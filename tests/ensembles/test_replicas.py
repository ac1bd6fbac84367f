from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from gridtool.common.errors import InputError
from gridtool.ensembles import replicas
from gridtool.lha import check, load

X, Q = [1e-3, 0.2], [3, 100]


@pytest.mark.parametrize("name", ["CT18NNLO", "MSHT20qed_nnlo"])
def test_replicas_of_published_sets_have_their_mean_and_covariance(
    published_sets, thinned, saved, seen, name
):
    pdf = thinned(load(name))
    folder = saved(replicas(pdf, 60).pdf, "drawn")
    made, wanted = seen(folder), seen(saved(pdf))
    np.testing.assert_allclose(made.width, wanted.width, rtol=1e-5)
    np.testing.assert_allclose([made.centre, made.members[0]], [wanted.centre] * 2, rtol=1e-7)
    np.testing.assert_allclose(made.correlations, wanted.correlations, atol=1e-5)
    assert check(folder).ok and load(folder, [0]).metadata.error_conf_level is None


def test_exact_draws_are_still_gaussian_and_follow_the_seed(toy):
    pdf = toy(7, "symmhessian")
    values = replicas(pdf, 600, seed=3).pdf.xf(0.01, 10, [21])[1:].ravel()
    assert stats.shapiro(values).pvalue > 0.01
    assert np.array_equal(values, replicas(pdf, 600, seed=3).pdf.xf(0.01, 10, [21])[1:].ravel())
    assert (
        abs(np.corrcoef(values, replicas(pdf, 600, seed=4).pdf.xf(0.01, 10, [21])[1:].ravel())[0, 1]) < 0.15
    )


def test_other_draws_keep_less(toy):
    pdf = toy(21, "hessian", error_conf_level=90)
    plain, recentred = (replicas(pdf, 200, draws=draws).accuracy["core"] for draws in ("plain", "recentred"))
    assert 0.01 < plain.centre_median < 0.15 and recentred.centre_worst < 1e-9
    assert 0.005 < recentred.width_median < 0.08


def test_too_few_replicas_are_said_to_be_inexact(toy):
    pdf = toy(21, "symmhessian")
    few = replicas(pdf, 20)
    assert "That takes 21 or more" in few.notes[0] and 1e-4 < few.accuracy["core"].width_median < 0.05
    assert replicas(pdf, 21).notes == []


def test_asymmetric_replicas_have_each_side_of_an_eigenvector(toy):
    pdf = toy(3, "hessian", error_conf_level=90)
    wanted = pdf.uncertainty(pdf.xf(X, Q, [21]))
    values = replicas(pdf, 4000, form="asymmetric", draws="plain").pdf.xf(X, Q, [21])[1:]
    low, high = np.quantile(values, stats.norm.cdf([-1, 1]), axis=0)
    np.testing.assert_allclose(
        [high - wanted.central, wanted.central - low], [wanted.plus, wanted.minus], rtol=0.07
    )
    assert replicas(pdf, 50, form="asymmetric").accuracy["all"].centre_worst < 1e-9


def test_lognormal_replicas_are_positive_with_the_same_mean_and_width(toy):
    pdf = toy(3, "symmhessian", size=0.5)
    assert replicas(pdf, 1500).pdf.blocks[0].xf.min() < 0
    result = replicas(pdf, 1500, form="lognormal")
    gluon = result.pdf.blocks[0].xf[1:, 0, 10, 0]
    assert min(block.xf.min() for block in result.pdf.blocks) == 0
    assert stats.shapiro(np.log(gluon)).pvalue > 0.01 > stats.shapiro(gluon).pvalue
    assert result.accuracy["core"].width_median < 0.02 and result.accuracy["core"].centre_worst < 1e-9


def test_an_unknown_form_is_refused(toy):
    with pytest.raises(InputError, match="Did you mean 'lognormal'"):
        replicas(toy(5, "hessian"), form="log-normal")


def test_force_positive_does_not_cut_off_the_lower_tail(toy, saved, seen):
    pdf = toy(9, "symmhessian", size=0.5, force_positive=1)
    result = replicas(pdf, 200)
    made, wanted = seen(saved(result.pdf, "drawn")), seen(saved(pdf))
    assert made.members.min() < 0 < wanted.members.min() and "--form lognormal" in result.notes[0]
    np.testing.assert_allclose([made.centre, made.width], [wanted.centre, wanted.width], rtol=1e-6)
    assert replicas(pdf, 20, form="lognormal").pdf.metadata.force_positive == 1


def test_a_coupling_that_only_the_members_state_is_kept(toy, saved, seen):
    pdf = toy(5, "hessian", alphas_type="ode", alphas_order_qcd=3, alphas_qs=None, alphas_vals=None)
    pdf = replace(
        pdf, member_keys=[{"AlphaS_MZ": 0.12, "AlphaS_Reference": 0.12, "AlphaS_MassReference": 91.1876}] * 5
    )
    np.testing.assert_allclose(seen(saved(replicas(pdf, 4).pdf)).alphas, 0.12, rtol=1e-4)
