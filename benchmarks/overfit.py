"""R_O and its bootstrap: gridtool against validphys, from the same predictions, pseudodata and masks.

    python benchmarks/overfit.py FIT

FIT is a folder that `gridtool fit` wrote, with `diagonal_basis: false` and about 100 replicas: validphys's bootstrap
grows as their third power. validphys comes from the environment that GRIDTOOL_PEERS names (default `.peers`), and
runs offline. Neither time includes imports, reading the set or the predictions.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from chi2 import timed
from n3fit_peer import stay_offline

from gridtool.cli._shared import print_table
from gridtool.lha import load
from gridtool.studies.overfitting import SavedFit

VALIDPHYS = """
import json, sys, time
from types import SimpleNamespace as Fields
import numpy as np, pandas as pd, packaging.version
from validphys.overfit_metric import array_expected_overfitting, calculate_chi2s_per_replica

given = dict(np.load(sys.argv[1]))
index = pd.MultiIndex.from_product([["all"], ["data"], range(len(given["covariance"]))])
replicas = [
    Fields(pseudodata=pd.DataFrame(data, index), val_idx=index[~trains])
    for data, trains in zip(given["pseudodata"], given["trains"])
]
version = pd.DataFrame({"fit": {"nnpdf": "4.1.5"}})
predictions, covariance = pd.DataFrame(given["predictions"].T), pd.DataFrame(given["covariance"], index, index)
wall, cpu = time.perf_counter(), time.process_time()
chi2 = calculate_chi2s_per_replica(None, version, replicas, [predictions], [Fields(name="data")], covariance)
values = array_expected_overfitting(chi2, [Fields(validation=each) for each in given["recorded"]])
row = [time.perf_counter() - wall, time.process_time() - cpu, values.mean(), values.std()]
print("\\n" + json.dumps({"row": row, "chi2": chi2.tolist()}))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fit", type=Path)
    folder = parser.parse_args().fit
    fit = SavedFit.read(folder)
    if fit.runcard.training.diagonal_basis:
        sys.exit("validphys's metric splits points, not eigenmodes. Give a fit with diagonal_basis: false.")
    predictions, covariance = fit.likelihood.predict(load(folder)), fit.covariance.dense()
    wall, cpu = time.perf_counter(), time.process_time()
    metric = fit.metric(predictions[1:])
    ours = [time.perf_counter() - wall, time.process_time() - cpu, metric.r_o.value, metric.r_o.error]

    rows = [record.replica - 1 for record in fit.members]
    draws = {name: array[rows] for name, array in np.load(folder / "run" / "draws.npz").items()}
    recorded = [record.chi2_validation / record.points_validation for record in fit.members]
    python = Path(os.environ.get("GRIDTOOL_PEERS", ".peers")) / "bin" / "python"
    with tempfile.TemporaryDirectory() as scratch:
        stay_offline(work := Path(scratch))
        np.savez(work / "fit.npz", predictions=predictions, covariance=covariance, recorded=recorded, **draws)
        *_, theirs = timed(
            [python, "-c", VALIDPHYS, work / "fit.npz"], NNPDF_PROFILE_PATH=work / "profile.yaml"
        )

    table = [
        [name, f"{wall:.2f}", f"{cpu:.2f}", f"{theirs['row'][0] / wall:.0f}", f"{value:.4f}", f"{error:.4f}"]
        for name, (wall, cpu, value, error) in {"validphys": theirs["row"], "gridtool": ours}.items()
    ]
    print_table(["", "wall s", "CPU s", "speed-up", "R_O", "error"], table)
    print(
        f"The {metric.chi2.size} chi2 values differ by at most {np.abs(metric.chi2 / theirs['chi2'] - 1).max():.0e}."
    )


if __name__ == "__main__":
    main()
