"""Small sets with many directions, and real LHAPDF's view of a written set."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from gridtool.lha import Block, Metadata, PDFSet, write

LIGHT = (21, 1, 2, 3, -1, -2, -3)
X, Q = np.geomspace(1.1e-3, 0.29, 9), (2.2, 20.0, 500.0)


def _values(z, x, q, pids, above, size):
    """`xf[member, flavour, x, Q]`: 1 + a Fourier series in ln x with the coefficients `z[member, flavour, wave]`."""
    waves = np.arange(z.shape[-1])
    basis = np.cos(np.outer(waves, np.log(x)) / 4 + waves[:, None]) * size * 0.6 ** waves[:, None]
    t = np.log(np.log(q / 0.2))
    shape = (x**-0.1 * (1 - x) ** 3)[:, None] * t
    on = np.array([above if abs(pid) == 5 else 0.01 if pid == 22 else 1 for pid in pids])
    return (1 + (z[:, : len(pids)] @ basis)[..., None] / t) * shape * on[:, None, None]


@pytest.fixture(scope="session")
def toy():
    """`toy(members, kind)`: a set with a step in its bottom quark and alpha_s. `z` are the members' coefficients."""

    def make(
        members=41,
        kind="replicas",
        *,
        name="toy",
        seed=0,
        z=None,
        size=0.05,
        factor=1.0,
        pids=(*LIGHT, 5),
        x_min=1e-5,
        knots=30,
        edges=(1.5, 4.5, 1e4),
        alphas_mz=0.118,
        **keys,
    ):
        if z is None:
            z = np.random.default_rng(seed).standard_normal((members, len(pids), 6))
            z[0] = z[1:].mean(axis=0) if kind == "replicas" and members > 1 else 0
            if kind == "hessian":
                z[2::2] = -0.7 * z[1::2]
            z /= 1 if kind == "replicas" else np.sqrt(members)
        x = np.append(np.geomspace(x_min, 0.1, knots, endpoint=False), np.linspace(0.1, 1, knots // 2))
        low, high = np.geomspace(*edges[:2], 4), np.geomspace(*edges[1:], 7)
        blocks = [Block(x, q, pids, factor * _values(z, x, q, pids, q is high, size)) for q in (low, high)]
        q = np.concatenate([low, np.sort(np.append(high, 91.1876))])
        values = (
            alphas_mz / (1 + 1.22 * alphas_mz * np.log(q / 91.1876)) * np.where(np.arange(12) < 4, 0.99, 1)
        )
        theory = {"order_qcd": 2, "num_flavors": 5, "m_charm": 1.4, "m_bottom": edges[1], "m_top": 173}
        coupling = {"alphas_mz": alphas_mz, "alphas_type": "ipol", "alphas_qs": q, "alphas_vals": values}
        return PDFSet(name, Metadata().updated({"error_type": kind, **theory, **coupling, **keys}), blocks)

    return make


@pytest.fixture(scope="session")
def variations(toy):
    """Two members with other alpha_s, values and knots than the toy's."""
    return (
        toy(1, name="down", alphas_mz=0.117, factor=0.97, edges=(1.5, 4.3, 1e4)),
        toy(1, name="up", alphas_mz=0.119, factor=1.04, edges=(1.5, 4.7, 1e4)),
    )


@pytest.fixture
def saved(tmp_path):
    """`saved(pdf)` is the folder that it has been written to."""
    return lambda pdf, name=None: write(pdf, tmp_path / (name or pdf.name))


@pytest.fixture(scope="session")
def thinned():
    """`thinned(pdf)` has a third of the x knots and fewer Q knots, for speed."""

    def every(count, step):
        return np.linspace(0, count - 1, max(count // step, 4)).round().astype(int)

    def thin(pdf):
        blocks = []
        for block in pdf.blocks:
            x, q = every(len(block.x), 3), every(len(block.q), 4)
            blocks.append(replace(block, x=block.x[x], q=block.q[q], xf=block.xf[:, :, x][..., q]))
        return replace(pdf, blocks=blocks)

    return thin


@dataclass
class Seen:
    """By LHAPDF, as `[point]`, `[member, point]`, `[member]` and `[point, point]`. `width` leaves out `+as`."""

    centre: np.ndarray
    width: np.ndarray
    plus: np.ndarray
    minus: np.ndarray
    members: np.ndarray
    alphas: np.ndarray
    correlations: np.ndarray


@pytest.fixture(scope="session")
def seen(oracle):
    """`seen(folder)`: real LHAPDF's uncertainties for the gluon and light quarks, at points of the tests' own."""
    code = """
        pdfs = lhapdf.getPDFSet(name)
        members = pdfs.mkPDFs()
        rows = [[pdf.xfxQ(pid, x, q) for pdf in members] for pid in pids for x in xs for q in qs]
        errors = [(u.central, u.errsymm_pdf, u.errplus, u.errminus) for u in map(pdfs.uncertainty, rows)]
        pairs = [[pdfs.correlation(a, b) for a in rows[::5]] for b in rows[::5]]
        result = [*zip(*errors), list(zip(*rows)), [pdf.alphasQ(91.1876) for pdf in members], pairs]
    """

    def ask(folder, pids=LIGHT, x=X, q=Q):
        return Seen(*map(np.array, oracle(code, path=folder.parent, name=folder.name, pids=pids, xs=x, qs=q)))

    return ask
