"""Small sets made from a formula, and LHAPDF's answers for any set."""

import numpy as np
import pytest

from gridtool.lha import Block, Metadata, PDFSet, write

PIDS = (-3, -2, -1, 1, 2, 3, 5, 21)


def toy_xf(x, q, size):
    """`xf[flavour, x, Q]` that keeps the momentum and valence sums exactly, for any Q and `size`."""
    x, t = x[:, None], size * np.log(np.log(q / 0.2))
    u, d = 35 / 16 * x**0.5 * (1 - x) ** 3 + 0 * t, 315 / 256 * x**0.5 * (1 - x) ** 4 + 0 * t
    unit = 8 * (1 - x) ** 7
    sea, bottom = 0.01 * t * unit, 0.01 * (q[0] > 4) * t * unit
    gluon = (1 - 2 / 9 - 1 / 11) * unit - 6 * sea - bottom
    return np.array([sea, sea, sea, d + sea, u + sea, sea, bottom, gluon])


@pytest.fixture(scope="session")
def toy():
    """`toy(members, **keys)` is a set of two blocks, with a step at the bottom mass."""

    def make(members=3, *, m_bottom=4.5, alphas_mz=0.118, x_knots=60, **keys):
        x = np.append(np.geomspace(1e-7, 0.1, x_knots, endpoint=False), np.linspace(0.1, 1, 28))
        low = np.geomspace(1.5, m_bottom, 4)
        high = np.append(np.geomspace(m_bottom, 91.2, 5), [300, 1000])
        sizes = np.append(1, 1 + 0.1 * np.linspace(-1, 1, members - 1))
        blocks = [Block(x, q, PIDS, np.array([toy_xf(x, q, size) for size in sizes])) for q in (low, high)]
        q = np.append(low, high)
        values = alphas_mz / (1 + 1.22 * alphas_mz * np.log(q / 91.2))
        values[:4] *= 0.998
        metadata = Metadata(
            order_qcd=2,
            num_flavors=5,
            error_type="replicas",
            mz=91.2,
            m_charm=1.4,
            m_bottom=m_bottom,
            m_top=173,
            alphas_mz=alphas_mz,
            alphas_type="ipol",
            alphas_qs=q,
            alphas_vals=values,
        )
        return PDFSet("toy", metadata.updated(keys), blocks)

    return make


@pytest.fixture
def folder(toy, tmp_path):
    """The folder of a written toy set of three members."""
    return write(toy(), tmp_path / "toy")


@pytest.fixture(scope="session")
def edit():
    """`edit(path, change)` rewrites a file through a function of its list of lines."""
    return lambda path, change: path.write_text("\n".join(change(path.read_text().splitlines())) + "\n")


@pytest.fixture(scope="session")
def by_lhapdf(oracle):
    """`by_lhapdf(folder, members, x, q, pids)` is LHAPDF's `xf[member, pid, x, q]` and alpha_s."""
    code = """
        pdfs = (lhapdf.mkPDF(name, member) for member in members)
        result = list(zip(*(
            ([[[pdf.xfxQ(pid, x, q) for q in qs] for x in xs] for pid in pids], [pdf.alphasQ(q) for q in qs])
            for pdf in pdfs
        )))
    """

    def ask(folder, members, x, q, pids):
        answer = oracle(
            code, path=folder.parent, name=folder.name, members=list(members), xs=x, qs=q, pids=pids
        )
        return tuple(map(np.array, answer))

    return ask
