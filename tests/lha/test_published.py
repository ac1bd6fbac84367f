"""Published sets against real LHAPDF."""

import shutil

import numpy as np
import pytest

from gridtool.common.errors import InputError
from gridtool.lha import check, load

WHOLE = {"CT18NNLO": 59, "MSHT20qed_nnlo": 77, "NNPDF23_lo_as_0119_qed": 101}
SINGLE = {"cteq6l1": 1, "CJ15lo": 1, "PB-TMDNLO-HERAI+II-2018-set2": 1, "CT18-CMSdijet5TeV_1_1": 1}
PARTIAL = {"NNPDF40_nnlo_as_01180": 3, "SF_MSHT20qed_nnlo": 1, "NNPDF31_nnlo_as_0118": 1}
SETS = WHOLE | SINGLE | PARTIAL | {"myMSTW2008nlo90cl": 2}


@pytest.mark.parametrize("name", SETS)
def test_every_member_has_lhapdfs_values(name, published_sets, by_lhapdf):
    pdf = load(name, range(SETS[name]))
    knots, edges = pdf.blocks[0].x, [pdf.blocks[0].q[0], *(block.q[-1] for block in pdf.blocks)]
    x = [knots[0] / 300, knots[0], knots[0] * 1.1, 3.3e-4, knots[len(knots) // 2], 0.137, 0.71, 0.9993, 1]
    scales = pdf.metadata.alphas_qs
    edges += [scales[0], scales[-1], *np.compress(np.diff(scales) == 0, scales)]
    q = [0.31, 0.9 * edges[0], 7.7, 91.2, 733, 30 * max(edges)]
    q += [edge * side for edge in sorted(set(edges)) for side in (1 - 1e-9, 1, 1 + 1e-9, 0.99, 1.01)]
    pids = [*pdf.pids, 0, 11]
    xf, alphas = by_lhapdf(published_sets / name, range(len(pdf)), x, q, pids)
    np.testing.assert_allclose(pdf.xf(x, q, pids), xf, rtol=1e-8, atol=1e-15)
    np.testing.assert_allclose(pdf.alphas(q), alphas, rtol=1e-8)


@pytest.mark.parametrize("name", [*WHOLE, "NNPDF40_nnlo_as_01180"])
def test_uncertainties_are_lhapdfs(name, published_sets, oracle, edit, tmp_path):
    folder = published_sets / name
    if name in PARTIAL:
        folder = shutil.copytree(folder, tmp_path / name)
        edit(folder / f"{name}.info", lambda lines: [s.replace("Members: 101", "Members: 3") for s in lines])
    pdf = load(folder)
    values = pdf.xf([1e-4, 0.03, 0.4], [2, 100], [-1, 2, 21]).reshape(len(pdf), -1)
    code = """
        pdfs = lhapdf.getPDFSet(name)
        errors = [pdfs.uncertainty(row) for row in rows]
        result = [[u.central, u.errplus, u.errminus, u.errsymm, pdfs.correlation(row, rows[0])]
                  for u, row in zip(errors, rows)]
    """
    theirs = oracle(code, path=folder.parent, name=name, rows=values.T)
    ours = pdf.uncertainty(values)
    mine = [ours.central, ours.plus, ours.minus, ours.symmetric, pdf.correlation(values, values[:, 0])]
    np.testing.assert_allclose(np.transpose(mine), theirs, rtol=1e-8)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("cteq6l1", "ErrorType is not given"),
        ("CJ15lo", "only the central member"),
        ("CT18-CMSdijet5TeV_1_1", "only the central member"),
        ("myMSTW2008nlo90cl", "half a pair"),
    ],
)
def test_a_set_without_errors_names_the_cause(name, cause, published_sets):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        load(name).uncertainty(np.ones(SETS[name]))


QUIRKS = {"CT18NNLO": "XMin is", "MSHT20qed_nnlo": "ErrorConfLevel not given", "cteq6l1": "ErrorType"}


@pytest.mark.parametrize("name", WHOLE | SINGLE)
def test_a_whole_set_passes_with_its_quirks_as_warnings(name, published_sets):
    report = check(name)
    assert report.problems == []
    assert QUIRKS.get(name, "MadGraph") in " ".join(report.warnings)


@pytest.mark.parametrize("name", PARTIAL)
def test_missing_members_are_the_only_problem_of_a_partial_set(name, published_sets):
    (problem,) = check(name).problems
    assert f"{name}_{PARTIAL[name]:04d}.dat is missing" in problem
