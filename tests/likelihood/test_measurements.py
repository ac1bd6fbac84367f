import gc
import subprocess
import sys

import numpy as np
import pytest

from gridtool.common.errors import InputError
from gridtool.likelihood import Selection, load_measurement, required_tables

D0 = "D0_WPWM_1P96TEV_ASY"


def test_equals_the_table_that_nnpdf_data_builds(tmp_path, monkeypatch):
    from nnpdf_data import utils
    from nnpdf_data.commondataparser import load_commondata, parse_new_metadata

    path = utils.DEFAULT_PATH_VPDATA / "D0_Z0_1P96TEV" / "metadata.yaml"
    own_loader = utils.yaml_fast
    monkeypatch.setenv("GRIDTOOL_CACHE", str(tmp_path))
    ours = load_measurement("D0_Z0_1P96TEV_ZRAP", "legacy")
    assert utils.yaml_fast is own_loader and gc.isenabled()
    theirs = load_commondata(parse_new_metadata(path, "ZRAP", "legacy"))
    np.testing.assert_array_equal(ours.values, theirs.get_cv())
    for column, name in enumerate(theirs.kin_variables):
        np.testing.assert_array_equal(ours.kinematics[name], theirs.get_kintable()[:, column])
    variance = theirs.stat_errors**2 + (theirs.systematic_errors() ** 2).sum(axis=1)
    np.testing.assert_allclose((ours.uncertainties**2).sum(axis=1), variance)
    assert ours.multiplicative.sum() == theirs.multiplicative_errors.shape[1] > 0


def test_a_warm_start_imports_neither_the_parser_nor_pandas():
    load_measurement(D0, "legacy")
    code = (
        "import sys; from gridtool.likelihood import load_measurement\n"
        f"print(load_measurement('{D0}', 'legacy').recipe.operation)\n"
        "print({'pandas', 'nnpdf_data'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["ASY", "set()"]


def test_a_damaged_cache_is_rebuilt(tmp_path, monkeypatch):
    monkeypatch.setenv("GRIDTOOL_CACHE", str(tmp_path))
    first = load_measurement(D0, "legacy")
    (stored,) = tmp_path.rglob("*.npz")
    stored.write_bytes(stored.read_bytes()[:100])
    np.testing.assert_array_equal(load_measurement(D0, "legacy").uncertainties, first.uncertainties)


def test_an_old_name_brings_its_variant():
    old, new = load_measurement("SLACP_dwsh"), load_measurement("SLAC_NC_NOTFIXED_P_EM-F2", "legacy_dw")
    assert (old.name, old.types) == (new.name, new.types)
    assert old.types != load_measurement(new.name, "legacy").types


@pytest.mark.parametrize(
    ("name", "variant", "message"),
    [
        ("D0_WPWM_1P96TEV_ASYM", None, f"no dataset .* Did you mean '{D0}'"),
        ("D0_WPWM_196TEV_ASY", None, f"Did you mean '{D0}'"),
        ("", None, "no dataset ''"),
        (D0, "legasy", "no variant 'legasy'. Did you mean 'legacy'"),
    ],
)
def test_unknown_names_get_a_suggestion(name, variant, message):
    with pytest.raises(InputError, match=message):
        load_measurement(name, variant)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"datasets": ["LHCBZ940PB", "LHCB_Z0_7TEV_DIELECTRON_Y"]}, "listed twice"),
        ({"datasets": ["NNPDF_POS_2P24GEV_XGL"]}, "belongs under positivity"),
        (
            {"positivity": [{"dataset": "NNPDF_INTEG_3GEV_XT8", "maxlambda": 1}]},
            "belongs under integrability",
        ),
    ],
)
def test_misplaced_sets_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        required_tables(Selection(**keys))
