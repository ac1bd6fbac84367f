"""One whole dataset's DIS table against yadism's runner: CPU time on one core, and agreement.

    python benchmarks/dis_tables.py [DATASET]

Both make NNLO FONLL-C with target-mass corrections on 50 knots, for the points with Q >= Q0. gridtool starts
from an empty cache. yadism gets all points in one call for each part of FONLL, so it shares what it can; it
skips scale variations, and its compilation is not counted. The card has DAMP: 1 with power 0, the form of
FONLL that yadism's parts add up to. The default dataset is small, which leaves gridtool little to share.
"""

import os
import sys
import tempfile
import time

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np
import yadism_peer

from gridtool.cli._shared import print_table
from gridtool.evolution import TheoryCard
from gridtool.likelihood import load_measurement
from gridtool.processes import dis_table
from gridtool.processes.catalogue import CATALOGUE


def main(dataset="NUTEV_CC_NOTFIXED_FE_NB-SIGMARED"):
    card = TheoryCard.read("nnlo").changed(damping=True, damping_power=0)
    measurement = load_measurement(dataset, "legacy")
    entry = CATALOGUE[measurement.recipe.tables[0]]
    kept = measurement.kinematics["Q2"] >= card.q0**2
    points = [measurement.kinematics[name][kept] for name in (entry.x, "Q2", "y")]
    xf = yadism_peer.toy_input()

    with tempfile.TemporaryDirectory() as os.environ["GRIDTOOL_CACHE"]:
        start = time.process_time()
        table = dis_table(entry.measures, card, *points)
        ours = time.process_time() - start

    yadism_peer.predict(entry.measures, card.changed(target_mass=0), xf, [0.5], [30.0], [0.5])
    start = time.process_time()
    expected = yadism_peer.predict(entry.measures, card, xf, *points)
    theirs = time.process_time() - start

    difference = np.abs(yadism_peer.convolve(table, xf) / expected - 1)
    cells = [f"{theirs:.1f}", f"{ours:.2f}", f"{theirs / ours:.0f}"]
    cells += [f"{np.median(difference):.1e}", f"{difference.max():.1e}"]
    print_table(
        ["Dataset", "Points", "yadism, s", "gridtool, s", "Ratio", "Median difference", "Largest"],
        [[dataset, str(kept.sum()), *cells]],
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
