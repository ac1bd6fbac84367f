"""The wheel holds all that the default fit needs."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from gridtool.fit.settings import DEFAULT_T0

CODE = """
import sys, gridtool.cli, gridtool.fit.settings as settings
assert all(str(path).startswith(sys.argv[1]) for path in (gridtool.__file__, settings.DEFAULT_THEORY))
gridtool.cli.main(["chi2", str(settings.DEFAULT_T0), "--json"])
"""


def test_the_wheel_works_outside_the_checkout(tmp_path, gridtool):
    (wheel,) = WheelBuilder(str(Path(__file__).parents[1])).build(
        directory=str(tmp_path), versions=["standard"]
    )
    shutil.unpack_archive(wheel, site := tmp_path / "site", "zip")
    assert (site / "gridtool" / "report" / "page.html").exists()
    done = subprocess.run(
        [sys.executable, "-c", CODE, site],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
        stdout=subprocess.PIPE,
        check=True,
    )
    assert json.loads(done.stdout) == json.loads(gridtool("chi2", DEFAULT_T0, "--json").stdout)
