"""chi2 of one PDF from FK tables: `gridtool chi2` against validphys, each as a whole process.

    python benchmarks/chi2.py THEORY [RUNCARD]

THEORY is a folder that `gridtool theory build` wrote. RUNCARD is in n3fit's form, by default NNPDF4.0's in
GRIDTOOL_REFERENCE; its t0 set, on LHAPDF_DATA_PATH, is the PDF. validphys comes from the environment that
GRIDTOOL_PEERS names (default `.peers`), and runs offline.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from n3fit_peer import _URL_LISTS

from gridtool.cli._shared import print_table
from gridtool.common.settings import read_yaml

VALIDPHYS = """
import json, sys
import numpy as np
from validphys.api import API
from validphys.calcutils import calc_chi2
from validphys.convolution import central_predictions
from validphys.covmats import dataset_inputs_covmat_from_systematics, sqrt_covmat

card = json.load(sys.stdin)
pdf = API.pdf(pdf=card["datacuts"].pop("t0pdfset"))
keys = {"dataset_inputs": card["dataset_inputs"], "use_cuts": "internal"}
keys |= card["theory"] | card["datacuts"]
datasets = API.data(**keys, added_filter_rules=card.get("added_filter_rules")).datasets
data = [dataset.load_commondata() for dataset in datasets]
theory = [central_predictions(dataset, pdf).values[:, 0] for dataset in datasets]
residuals = np.concatenate(theory) - np.concatenate([each.get_cv() for each in data])
result = {"datasets": {d.name: {"predictions": t.tolist()} for d, t in zip(datasets, theory)}}
for kind, t0 in {"chi2_exp": None, "chi2_t0": theory}.items():
    matrix = dataset_inputs_covmat_from_systematics(
        data, use_weights_in_covmat=False, _list_of_central_values=t0
    )
    result[kind] = float(calc_chi2(sqrt_covmat(matrix), residuals))
print("\\n" + json.dumps(result))
"""


def timed(command: list[object], given: str = "", **variables: object) -> tuple[float, float, dict]:
    """Wall seconds, CPU seconds and the JSON on the last line of a command's output."""
    environment = {**os.environ, **{key: str(value) for key, value in variables.items()}}
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(
        list(map(str, command)), input=given, env=environment, capture_output=True, text=True, check=False
    )
    after, wall = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter() - start
    if done.returncode:
        sys.exit(done.stderr)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return wall, cpu, json.loads(next(line for line in done.stdout.splitlines() if line.startswith("{")))


def predictions(result: dict) -> np.ndarray:
    return np.concatenate([each["predictions"] for _, each in sorted(result["datasets"].items())])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("theory", type=Path)
    default = Path(os.environ.get("GRIDTOOL_REFERENCE", ".")) / "nnpdf40" / "runcard.yml"
    parser.add_argument("runcard", type=Path, nargs="?", default=default)
    options = parser.parse_args()
    card = read_yaml(options.runcard)
    ours = [sys.executable, "-m", "gridtool", "chi2", card["datacuts"]["t0pdfset"], options.runcard]
    ours += ["--theory", options.theory, "--json"]
    peer = [Path(os.environ.get("GRIDTOOL_PEERS", ".peers")) / "bin" / "python", "-c", VALIDPHYS]

    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        (work / "theories").mkdir()
        (work / "theories" / f"theory_{card['theory']['theoryid']}").symlink_to(options.theory.resolve())
        profile = work / "profile.yaml"
        profile.write_text(json.dumps({"nnpdf_share": scratch} | {f"{k}_urls": [] for k in _URL_LISTS}))
        runs = {
            "validphys": timed(peer, json.dumps(card), NNPDF_PROFILE_PATH=profile),
            "gridtool, empty cache": timed(ours, GRIDTOOL_CACHE=work / "cache"),
            "gridtool, again": timed(ours, GRIDTOOL_CACHE=work / "cache"),
        }

    slowest, _, theirs = runs["validphys"]
    rows = [
        [name, f"{wall:.1f}", f"{cpu:.1f}", f"{slowest / wall:.1f}"]
        + [f"{result[key]:.4f}" for key in ("chi2_exp", "chi2_t0")]
        + [f"{np.abs(predictions(result) / predictions(theirs) - 1).max():.0e}"]
        for name, (wall, cpu, result) in runs.items()
    ]
    print_table(["", "wall s", "CPU s", "speed-up", "chi2_exp", "chi2_t0", "predictions differ by"], rows)


if __name__ == "__main__":
    main()
