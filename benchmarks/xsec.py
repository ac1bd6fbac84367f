"""Cross sections of all members, side by side with PineAPPL and LHAPDF.

    GRIDTOOL_REFERENCE=DIR python benchmarks/xsec.py [--all] [--cpu]

NNPDF23_lo_as_0119_qed and CT18NNLO must be on LHAPDF_DATA_PATH. The peer runs in the Python of GRIDTOOL_ORACLES
(default: .oracles), with this environment's PineAPPL. The set is loaded outside both times, and reading the
grid is inside both. The set of 1,001 members repeats the 101; PineAPPL takes one member a call, so its time
for them is scaled up. `--all` instead compares every member of both sets, and their errors, for every
reference grid, which takes several minutes. `--cpu` counts CPU time, not wall time.
"""

import json
import os
import resource
import subprocess
import sys
import time
import timeit
from dataclasses import replace
from pathlib import Path

import numpy as np
import pineappl

from gridtool import lha, xsec
from gridtool.cli._shared import print_table

REPLICAS, HESSIAN = "NNPDF23_lo_as_0119_qed", "CT18NNLO"
GRIDS = (
    "ATLAS_DY_7TEV_CC",
    "DYE906R_P_bin_0",
    "NNPDF_POS_GLUON_40",
    "CMS_TTB_5TEV_TOT",
    "CMS_2JET_7TEV",
    "HERA_NC_318GEV_EM_SIGMARED",
)
CLOCK = "process_time" if "--cpu" in sys.argv else "perf_counter"

PEER = """
import json, sys, time, lhapdf
packages, name, paths, clock = json.load(sys.stdin)
sys.path.append(packages)
import pineappl
lhapdf.setVerbosity(0)
pdfset, clock = lhapdf.getPDFSet(name), getattr(time, clock)
pdfs = pdfset.mkPDFs()
for path in paths:
    start = clock()
    grid = pineappl.grid.Grid.read(path)
    grid.rotate_pid_basis(pineappl.pids.PidBasis.Pdg)
    mask, beams = pineappl.boc.Order.create_mask(grid.orders(), 3, 0, False), grid.convolutions[:1]
    read = clock()
    values = [grid.convolve(beams, [pdf.xfxQ2], pdf.alphasQ2, mask).tolist() for pdf in pdfs]
    end = clock()
    errors = [pdfset.uncertainty(list(each)) for each in zip(*values)]
    errors = [[each.central, each.errplus, each.errminus] for each in errors]
    print("result", json.dumps([read - start, end - read, values, errors]), flush=True)
"""


def by_peer(name, paths):
    """For each grid: the seconds to read it and to convolve it, `[member, bin]`, and `[bin, (centre, +, -)]`."""
    python = Path(os.environ.get("GRIDTOOL_ORACLES", ".oracles")) / "bin" / "python"
    question = json.dumps([str(Path(pineappl.__file__).parents[1]), name, [*map(str, paths)], CLOCK])
    done = subprocess.run([python, "-c", PEER], input=question, stdout=subprocess.PIPE, text=True, check=True)
    return [json.loads(line[7:]) for line in done.stdout.splitlines() if line.startswith("result")]


def seconds(pdf, path, repeat=3):
    timer = getattr(time, CLOCK)
    return min(timeit.repeat(lambda: xsec.cross_section(pdf, path), timer=timer, number=1, repeat=repeat))


def difference(ours, theirs):
    theirs = np.array(theirs)
    return np.max(np.abs(ours - theirs) / np.where(theirs == 0, 1, np.abs(theirs)))


def speed(paths):
    pdf = lha.load(REPLICAS)
    blocks = [replace(block, xf=block.xf[[0, *list(range(1, 101)) * 10]]) for block in pdf.blocks]
    many, rows = lha.PDFSet("many", pdf.metadata.updated({"NumMembers": 1001}), blocks), []
    for path, (reading, convolving, values, _) in zip(paths, by_peer(REPLICAS, paths), strict=True):
        result = xsec.cross_section(pdf, path)
        for each in (pdf, many):
            theirs, ours = reading + convolving * len(each) / len(pdf), seconds(each, path)
            times = f"{theirs:.2f}", f"{ours:.3f}", f"{theirs / ours:.1f}"
            rows.append([result.name, str(len(each)), *times, f"{difference(result.members, values):.0e}"])
    print_table(["grid", "members", "PineAPPL s", "gridtool s", "ratio", "difference"], rows)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"Peak memory, with both sets held: {peak / 1e9:.2f} GB")
    for name in (REPLICAS, HESSIAN):
        command = [sys.executable, "-m", "gridtool", "xsec", name]
        runs = timeit.repeat(
            lambda c=command: subprocess.run(c, capture_output=True, check=True), number=1, repeat=3
        )
        print(f"gridtool xsec {name}: {min(runs):.2f} s of wall time")


def agreement(paths):
    for name in (REPLICAS, HESSIAN):
        pdf, rows = lha.load(name), []
        for path, (reading, convolving, values, errors) in zip(paths, by_peer(name, paths), strict=True):
            result = xsec.cross_section(pdf, path)
            ours = np.column_stack([result.central, result.uncertainty.plus, result.uncertainty.minus])
            ratio = (reading + convolving) / seconds(pdf, path, 1)
            rows.append([difference(result.members, values), difference(ours, errors), ratio])
            print(name, result.name, *(f"{value:.3g}" for value in rows[-1]), file=sys.stderr)
        members, errors, ratios = np.transpose(rows)
        print(
            f"{name}, {len(pdf)} members, {len(paths)} grids: members agree to {members.max():.0e}, errors to "
            f"{errors.max():.0e}. Speed ratio: least {ratios.min():.1f}, median {np.median(ratios):.1f}."
        )


if __name__ == "__main__":
    reference = Path(os.environ["GRIDTOOL_REFERENCE"])
    if "--all" in sys.argv:
        agreement(sorted(reference.rglob("*.pineappl.lz4")))
    else:
        own = [xsec.shipped_grids()[name] for name in ("Z_14TEV", "H_14TEV")]
        speed(own + [reference / "nnpdf40" / "grids" / f"{name}.pineappl.lz4" for name in GRIDS])
