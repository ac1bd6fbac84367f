"""Loading, interpolating and writing sets, side by side with LHAPDF.

    python benchmarks/sets.py [SET]

SET is a folder or a name on LHAPDF_DATA_PATH (default: NNPDF23_lo_as_0119_qed). LHAPDF runs in the Python of
GRIDTOOL_ORACLES (default: .oracles). It has no writer, so writing is compared with numpy.savetxt.
Each time is the best of three, in wall time, with the files in the system's cache.
"""

import json
import os
import subprocess
import sys
import tempfile
import timeit
from dataclasses import replace
from pathlib import Path

import numpy as np

from gridtool.cli._shared import print_table
from gridtool.lha import Block, PDFSet, find, load, write

X, Q = np.geomspace(1e-5, 0.9, 100), np.geomspace(2, 5000, 20)

# Of LHAPDF's Python calls, the one for all flavours at a point is the fastest.
LHAPDF = """
import json, sys, timeit, lhapdf
parent, name, xs, qs = json.load(sys.stdin)
lhapdf.setVerbosity(0)
lhapdf.pathsPrepend(parent)
pdfs = lhapdf.mkPDFs(name)
jobs = [lambda: lhapdf.mkPDFs(name), lambda: [pdf.xfxQ(x, q) for pdf in pdfs for x in xs for q in qs]]
print(json.dumps([min(timeit.repeat(job, number=1, repeat=3)) for job in jobs]))
"""


def best(job):
    return min(timeit.repeat(job, number=1, repeat=3))


def by_lhapdf(folder):
    python = Path(os.environ.get("GRIDTOOL_ORACLES", ".oracles")) / "bin" / "python"
    question = json.dumps([str(folder.absolute().parent), folder.name, X.tolist(), Q.tolist()])
    done = subprocess.run(
        [python, "-c", LHAPDF], input=question, stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout.splitlines()[0])


def like_a_fit(pdf):
    """The set on 196 x 50 knots, with 11 flavours."""
    x, q, pids = (
        np.geomspace(1e-9, 1, 196),
        np.geomspace(1.65, 1e5, 50),
        (-5, -4, -3, -2, -1, 21, 1, 2, 3, 4, 5),
    )
    return PDFSet("fit", pdf.metadata, [Block(x, q, pids, pdf.xf(x, q, pids))])


def by_savetxt(pdf, folder):
    for member, xf in enumerate(pdf.blocks[0].xf):
        np.savetxt(folder / f"{member}.dat", xf.reshape(len(xf), -1).T, fmt="%15.8e")


def main(source="NNPDF23_lo_as_0119_qed"):
    folder = find(source).folder
    pdf = load(folder)
    loading, interpolating = by_lhapdf(folder)
    rows = [
        (f"Load {pdf.name}, {len(pdf)} members", best(lambda: load(folder)), "LHAPDF", loading),
        (
            f"All members at {len(X)} x {len(Q)} points",
            best(lambda: replace(pdf).xf(X, Q)),
            "LHAPDF",
            interpolating,
        ),
    ]
    fit = like_a_fit(pdf)
    with tempfile.TemporaryDirectory() as scratch:
        written = Path(scratch) / "fit"
        writing = best(lambda: write(fit, written, force=True))
        rows += [
            (
                "Write them on 196 x 50 knots",
                writing,
                "savetxt",
                best(lambda: by_savetxt(fit, Path(scratch))),
            ),
            ("Load that set", best(lambda: load(written)), "LHAPDF", by_lhapdf(written)[0]),
        ]
    print_table(
        ["Job", "gridtool (s)", "Peer", "Peer (s)", "Ratio"],
        [
            [job, f"{ours:.3f}", peer, f"{theirs:.3f}", f"{theirs / ours:.1f}"]
            for job, ours, peer, theirs in rows
        ],
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
