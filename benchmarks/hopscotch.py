"""chi2 for each PDF of a scan against validphys's for each member of a set, or the time and memory of whole scans.

    python benchmarks/hopscotch.py chi2 THEORY SET
    python benchmarks/hopscotch.py scan THEORY SET...

THEORY is a folder that `gridtool theory build` wrote. The runcard is NNPDF4.0's in GRIDTOOL_REFERENCE, and its t0 set
is on LHAPDF_DATA_PATH. validphys comes from the environment that GRIDTOOL_PEERS names (default `.peers`), and runs
offline. It gets all its members at once, after it has read them, the tables and the covariance.
"""

import argparse
import json
import os
import resource
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from chi2 import timed
from n3fit_peer import stay_offline

from gridtool.cli._shared import print_table
from gridtool.common.settings import read_yaml
from gridtool.fit import read_runcard
from gridtool.lha import load, write
from gridtool.likelihood import Likelihood
from gridtool.studies.hopscotch_scan.span import Span
from gridtool.studies.hopscotch_scan.surface import Surface

POINTS = 10_000

VALIDPHYS = """
import json, sys, time
import numpy as np
from validphys.api import API
from validphys.calcutils import calc_chi2
from validphys.convolution import central_predictions, predictions
from validphys.covmats import dataset_inputs_covmat_from_systematics, sqrt_covmat

card = json.load(sys.stdin)
card["datacuts"].pop("t0pdfset")
pdf = API.pdf(pdf="points")
keys = {"dataset_inputs": card["dataset_inputs"], "use_cuts": "internal"} | card["theory"] | card["datacuts"]
datasets = API.data(**keys, added_filter_rules=card.get("added_filter_rules")).datasets
data = [dataset.load_commondata() for dataset in datasets]
t0 = [central_predictions(dataset, pdf).values[:, 0] for dataset in datasets]
lower = sqrt_covmat(
    dataset_inputs_covmat_from_systematics(data, use_weights_in_covmat=False, _list_of_central_values=t0)
)
measured = np.concatenate([each.get_cv() for each in data])
pdf.load()
wall, cpu = time.perf_counter(), time.process_time()
theory = np.vstack([predictions(dataset, pdf).values for dataset in datasets])
chi2 = calc_chi2(lower, theory - measured[:, None])
seconds = [time.perf_counter() - wall, time.process_time() - cpu]
print("\\n" + json.dumps({"seconds": seconds, "chi2": chi2.tolist()}))
"""


def clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


def chi2(theory: Path, runcard: Path, source: str, members: int, work: Path) -> None:
    card, keys = read_runcard(runcard).override(theory=theory), read_yaml(runcard)
    likelihood, span = (
        Likelihood(card.selection, card.theory_folder(), constraints=False),
        Span.of(load(source)),
    )
    z = np.random.default_rng(0).standard_normal((POINTS, span.size))
    z[0] = 0
    covariance = likelihood.covariance(likelihood.predict(span.at(z[:1]))[0])
    start = clocks()
    surface = Surface(likelihood, span, covariance)
    ready = clocks()
    ours = surface(z)
    end = clocks()

    points = span.at(z[:members])
    write(replace(points, metadata=points.metadata.updated({"ErrorType": "symmhessian"})), work / "points")
    (work / "share" / "theories").mkdir(parents=True)
    (work / "share" / "theories" / f"theory_{keys['theory']['theoryid']}").symlink_to(theory.resolve())
    stay_offline(work)
    peer = [Path(os.environ.get("GRIDTOOL_PEERS", ".peers")) / "bin" / "python", "-c", VALIDPHYS]
    theirs = timed(peer, json.dumps(keys), NNPDF_PROFILE_PATH=work / "profile.yaml", LHAPDF_DATA_PATH=work)[2]
    slowest = np.array(theirs["seconds"]) / members
    each = {
        f"validphys, {members} members": slowest,
        f"gridtool, {POINTS} PDFs in {span.size} eigenvectors": (end - ready) / POINTS,
        "the same, with finding the coefficients": (end - start) / POINTS,
    }
    rows = [
        [name, *(f"{v:.3f}" for v in 1e3 * own), *(f"{v:.0f}" for v in slowest / own)]
        for name, own in each.items()
    ]
    print_table(["for each PDF", "wall ms", "CPU ms", "speed-up: wall", "CPU"], rows)
    print(f"The t0 chi2 differs by at most {np.abs(ours[:members] - theirs['chi2']).max():.1e}.")


def scans(theory: Path, runcard: Path, sources: list[str], work: Path) -> None:
    rows = []
    for number, source in enumerate(sources):
        command = [
            sys.executable,
            "-m",
            "gridtool",
            "hopscotch",
            source,
            runcard,
            "--theory",
            theory,
            "--json",
        ]
        wall, cpu, result = timed([*command, "-o", work / f"scan{number}"])
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
        found = str(result["found"]), f"{min(result['delta_chi2']):.2f}"
        rows.append([Path(source).name, f"{wall:.1f}", f"{cpu:.1f}", f"{peak:.2f}", *found])
    print_table(["scan and report", "wall s", "CPU s", "peak GB so far", "PDFs", "least delta chi2"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=("chi2", "scan"))
    parser.add_argument("theory", type=Path)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--members", type=int, default=51, help="how many validphys gets")
    options = parser.parse_args()
    runcard = Path(os.environ.get("GRIDTOOL_REFERENCE", ".")) / "nnpdf40" / "runcard.yml"
    with tempfile.TemporaryDirectory() as work:
        if options.part == "chi2":
            chi2(options.theory, runcard, options.sets[0], options.members, Path(work))
        else:
            scans(options.theory, runcard, options.sets, Path(work))


if __name__ == "__main__":
    main()
