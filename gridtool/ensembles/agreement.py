"""Whether sets describe the same particle in the same theory."""

from collections.abc import Sequence

import numpy as np

from gridtool.lha import PDFSet

MZ = 91.1876
ALPHAS_TOLERANCE = 1e-4


def alphas_mz(pdf: PDFSet) -> float:
    """Member 0's alpha_s(M_Z), as readers compute it."""
    return float(pdf.central().alphas(MZ)[0, 0])


def _listed(what: str, pdfs: Sequence[PDFSet], values: Sequence[object]) -> str:
    return f"{what} ({', '.join(f'{pdf.name}: {value}' for pdf, value in zip(pdfs, values, strict=True))})"


def theory_differences(pdfs: Sequence[PDFSet]) -> list[str]:
    """How the sets differ in their perturbative order and their particle, each with every set's value."""
    orders = [pdf.metadata.order_qcd for pdf in pdfs]
    found = {
        "perturbative order, OrderQCD": [
            "not given" if order is None else f"{'N' * order}LO" for order in orders
        ],
        "Particle": [str(pdf.metadata.particle) for pdf in pdfs],
    }
    return [_listed(what, pdfs, values) for what, values in found.items() if len(set(values)) > 1]


def coupling_differences(pdfs: Sequence[PDFSet]) -> list[str]:
    """That the sets' alpha_s(M_Z), as stated or as computed, differs by more than the tolerance, if it does."""
    computed = [alphas_mz(pdf) for pdf in pdfs]
    stated = [pdf.member_metadata[0].alphas_mz or value for pdf, value in zip(pdfs, computed, strict=True)]
    for values in (stated, computed):
        if np.ptp(values) > ALPHAS_TOLERANCE + 1e-12:
            return [_listed("alpha_s(M_Z)", pdfs, [f"{value:.5f}" for value in values])]
    return []
