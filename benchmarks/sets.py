"""Loading, interpolating and writing sets, beside LHAPDF and NeoPDF.

Sets are read from their text, which is in the system's file cache; gridtool keeps no cache of its own for them.
NeoPDF, like gridtool, reads on every core. Each peer interpolates by the fastest call of its Python module, which
takes one member. LHAPDF's times are scaled up from fewer members. NeoPDF's are not, because a virtual machine can take
longer to hand over a gigabyte of new memory than either takes to fill it, and a few members would reuse old memory.
Neither writes sets, so writing is compared with numpy.
"""

import re
from dataclasses import replace

import numpy as np
from harness import Row, case, described, difference, gridtool, loaded, peer, scaled, timed

from gridtool import lha

SETS = {"CT18": "CT18NNLO", "MSHT20": "MSHT20qed_nnlo", "NNPDF23": "NNPDF23_lo_as_0119_qed", "large": "large"}
X, Q = np.geomspace(1e-5, 0.9, 200), np.geomspace(2, 5000, 50)
LOADED, INTERPOLATED = 101, 10

LHAPDF = """
import lhapdf
lhapdf.setVerbosity(0)
pdfs, loading = timed(lambda: lhapdf.mkPDFs(name))
_, using = timed(lambda: [[pdf.xfxQ(x, q) for x in xs for q in qs] and None for pdf in pdfs[:count]])
result = loading, using, [pdfs[1].xfxQ(21, x, q) for x in xs for q in qs]
"""
NEOPDF = """
import numpy as np
from neopdf.pdf import PDF
pdfs, loading = timed(lambda: PDF.mkPDFs(name))
pids, xs, q2s = pdfs[0].pids(), np.array(xs), np.square(qs)
_, using = timed(lambda: [pdf.xfxQ2s(pids, xs, q2s) for pdf in pdfs[:count]])
result = loading, using, pdfs[1].xfxQ2s([21], xs, q2s).ravel()
"""


def link_members(folder, count, parent):
    """The set's first members, in a new folder. NeoPDF would download a set that it did not find."""
    (copy := parent / folder.name).mkdir(parents=True)
    for member in sorted(folder.glob("*.dat"))[:count]:
        (copy / member.name).symlink_to(member)
    info = (folder / f"{folder.name}.info").read_text()
    (copy / f"{folder.name}.info").write_text(re.sub(r"NumMembers:.*", f"NumMembers: {count}", info))


@case()
def start(bench, _):
    yield Row("`--help`", command=min(gridtool("--help")[1] for _ in range(5)))


@case(**SETS)
def load(bench, source):
    folder = bench.folder(source)
    pdf, loading = timed(lambda: lha.load(folder))
    gluon, using = timed(lambda: replace(pdf).xf(X, Q)[1, pdf.pids.index(21)].copy())
    loads, uses = [], []
    peers = (("LHAPDF", LHAPDF, min(len(pdf), LOADED), INTERPOLATED), ("NeoPDF", NEOPDF, len(pdf), len(pdf)))
    for name, code, count, few in peers:
        link_members(folder, count, bench.scratch / name)
        variables = dict.fromkeys(("LHAPDF_DATA_PATH", "NEOPDF_DATA_PATH"), bench.scratch / name)
        inputs = {"name": pdf.name, "xs": X, "qs": Q, "count": few}
        (read, used, values), _ = peer(name.lower(), code, variables, **inputs)
        loads.append(Row("Load", described(pdf), None, loading, *scaled(name, read, count, len(pdf))))
        theirs, differs = scaled(name, used, few, len(pdf)), difference(gluon.ravel(), values, 1e-3)
        uses.append(
            Row("Interpolate at 10,000 points", described(pdf), None, using, *theirs, differs=differs)
        )
    yield from loads + uses


@case(small="small", large="large")
def write(bench, size):
    pdf = loaded(bench.folder(size))
    _, ours = timed(lambda: lha.write(pdf, bench.scratch / "set", force=True))
    members = [block.xf[k].reshape(len(pdf.pids), -1).T for block in pdf.blocks for k in range(INTERPOLATED)]
    _, theirs = timed(lambda: [np.savetxt(bench.scratch / "rows", rows, "%15.8e") for rows in members], 1)
    yield Row("Write", described(pdf), None, ours, *scaled("`numpy.savetxt`", theirs, INTERPOLATED, len(pdf)))
