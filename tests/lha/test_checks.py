import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml

from gridtool.common.errors import InputError
from gridtool.lha import check, load, sum_rules, write


def changed(index, old, new):
    """A change to one line, counted from the top or, for a pair, from the start of a later block."""

    def change(lines):
        at = lines.index("---", 3) + 1 + index[1] if isinstance(index, tuple) else index
        assert old in lines[at]
        return [*lines[:at], lines[at].replace(old, new, 1), *lines[at + 1 :]]

    return change


# The fault, what the report says of it, and whether gridtool itself refuses the member.
FAULTS = {
    "row missing": (lambda s: s[:9] + s[10:], "line 4: the block has 351 rows", True),
    "row repeated": (lambda s: s[:10] + s[9:], "353 rows", True),
    "value missing": (lambda s: [*s[:9], s[9][:-16], *s[10:]], "line 10: the row has 7 values", True),
    "Q unsorted": (changed(4, "1.5 ", "3.5 "), "Q knots of a block are not sorted", True),
    "x unsorted": (changed(3, "1e-07 ", "1e-03 "), "x knots of a block are not sorted", True),
    "gap": (changed((1, 1), "4.5 ", "4.6 "), "a gap between Q blocks", True),
    "overlap": (changed((1, 1), "4.5 ", "4.4 "), "an overlap", True),
    "x differ": (changed((1, 0), "1e-07 ", "9e-08 "), "x knots differ", True),
    "NaN": (changed(8, "0.00000000e+00", "NaN"), "line 9: 'NaN' is not a finite", True),
    "Fortran": (changed(8, "e-", "D-"), "Fortran D exponent", True),
    "junk": (changed(8, "e-", "\0\0"), "is not a number", True),
    "empty": (lambda s: [], "is empty", True),
    "other flavours": (lambda s: [line.replace(" 5 21", " 4 21") for line in s], "Flavors lists", True),
    "gluon 0": (changed(5, " 21", " 0"), "labels the gluon 0", False),
    "blank at end": (lambda s: [*s, ""], "follows the last '---'", False),
    "blank inside": (lambda s: [*s[:9], "", *s[9:]], "holds a blank line", False),
    "comment": (lambda s: [*s[:9], "# note", *s[9:]], "'#' comment inside a block", False),
    "CR LF": (lambda s: [f"{line}\r" for line in s], "Windows line ends", False),
    "CR": (lambda s: ["\r".join(s)], "CR alone", True),
    "indented": (changed(2, "---", " ---"), "is indented", False),
    "dashes": (lambda s: ["PdfDesc: 'a --- b'", *s], "header holds '---'", False),
}


def test_a_written_set_has_nothing_to_report(folder):
    assert repr(check(folder)) == "toy passes: 0 problems, 0 warnings"


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_of_a_member_is_found_and_never_misread(fault, folder, edit):
    (change, cause, refused), clean = FAULTS[fault], load(folder).xf([1e-7, 0.1], [2, 10])
    edit(folder / "toy_0001.dat", change)
    (problem,) = check(folder).problems
    assert "toy_0001.dat" in problem
    assert cause in problem
    if refused:
        with pytest.raises(InputError) as error:
            load(folder)
        assert str(error.value) == problem
    else:
        np.testing.assert_array_equal(load(folder).xf([1e-7, 0.1], [2, 10]), clean)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda s: yaml.dump(yaml.safe_load("\n".join(s))).splitlines(), "AlphaS_Qs is a YAML block list"),
        (lambda s: [line.replace(" 21]", " 0]") for line in s], "Flavors labels the gluon 0"),
        (lambda s: [line for line in s if not line.startswith("Flavors")], "LHAPDF needs Flavors"),
        (lambda s: [*s, "AlphaS_Vals: [0.1]"], "AlphaS_Qs has 11 entries"),
        (
            lambda s: [*s, "ErrorType: hessian", "NumMembers: 2"],
            "ErrorType 'hessian' needs eigenvectors in pairs",
        ),
        (lambda s: [*s, "XMin: small"], "XMin"),
    ],
)
def test_each_fault_of_the_info_is_found(change, cause, folder, edit):
    edit(folder / "toy.info", change)
    assert f"toy.info: {cause}" in check(folder).problems[0]


def test_all_damaged_members_and_a_renamed_folder_are_listed(folder):
    (folder / "toy_0000.dat").write_bytes(b"")
    (folder / "toy_0001.dat").unlink()
    (folder / "toy_0002.dat").write_bytes(bytes(range(256)))
    problems = check(folder.rename(folder.with_name("copy"))).problems
    for problem, cause in zip(problems, ["Rename", "0001.dat", "0000.dat", "0002.dat"], strict=True):
        assert cause in problem


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        ("toy.info", lambda s: [*s, "AlphaS_MZ: 0.12"], "toy.info: alpha_s(MZ) is 0.118000"),
        ("toy.info", lambda s: [*s, "QMax: 900"], "toy.info: QMax is 900"),
        ("toy.info", lambda s: [*s, "NumMembers: 1"], "toy_0001.dat is ignored"),
        ("toy.info", lambda s: [*s, "ErrorType: hessian", "ErrorConfLevel: 68"], "inflates errors"),
        ("toy_0002.dat", changed(0, "replica", "error"), "toy_0002.dat: PdfType is error, not replica"),
        ("toy_0000.dat", changed(8, "e-", "e+"), "toy_0000.dat: member 0 is not the mean"),
    ],
)
def test_quirks_are_warnings(file, change, cause, folder, edit):
    edit(folder / file, change)
    report = check(folder)
    assert report.ok
    assert cause in " ".join(report.warnings)


def test_the_sums_of_a_formula_that_keeps_them(toy):
    sums = sum_rules(toy(), [1.5, 91.2])
    np.testing.assert_allclose(sums.momentum, 1, atol=2e-4)
    tails = 2 * np.sqrt(1e-7) * np.array([315 / 256, 35 / 16, 0])  # what lies below the first knot
    np.testing.assert_allclose(sums.valence[0, :, 0] + tails, [1, 2, 0], atol=1e-4)


@pytest.mark.parametrize(
    ("flavour", "factor", "broken"),
    [(21, 1.002, []), (21, 1.005, ["momentum"]), (1, 1.005, []), (1, 1.015, ["d valence"])],
)
def test_a_broken_sum_rule_is_a_warning_that_names_the_member(flavour, factor, broken, toy, tmp_path):
    pdf = toy(error_type="hessian")
    for block in pdf.blocks:
        xf = block.xf[2, pdf.pids.index(flavour)]
        xf += (factor - 1) * (xf - (block.xf[2, 2] if flavour == 1 else 0))
    report = check(write(pdf, tmp_path / "toy"))
    assert report.ok
    for warning, rule in zip(report.warnings, broken, strict=True):
        assert f"toy_0002.dat: the {rule} sum is" in warning


def test_valence_sums_follow_the_particle(toy, tmp_path):
    pdf = toy(particle=-2212)
    assert len(check(write(pdf, tmp_path / "proton")).warnings) == 2
    pids = [pid if pid == 21 else -pid for pid in pdf.pids]
    anti = replace(pdf, blocks=[replace(block, pids=pids) for block in pdf.blocks])
    assert check(write(anti, tmp_path / "anti")).warnings == []


@pytest.mark.usefixtures("oracle")
def test_lhapdf_is_asked_too_when_it_is_there(folder, edit):
    python = (
        Path(os.environ.get("GRIDTOOL_ORACLES", Path(__file__).parents[2] / ".oracles")) / "bin" / "python"
    )
    assert check(folder, python).ok
    edit(folder / "toy.info", lambda lines: [*lines, "MinLHAPDFVersion: 990000"])
    assert check(folder).ok
    (problem,) = check(folder, python).problems
    assert "LHAPDF cannot read" in problem
