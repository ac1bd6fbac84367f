"""Evolving what users have, a set or a fit's replicas, with a card that agrees with it."""

import logging
import math
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from gridtool.common.cache import digest, file_digest
from gridtool.common.errors import InputError
from gridtool.evolution.agreement import given_card, member_cards, own_card
from gridtool.evolution.bases import PIDS
from gridtool.evolution.card import TheoryCard
from gridtool.evolution.exportgrids import find_exportgrids, fit_card, read_exportgrids
from gridtool.evolution.interpolation import lambert_knots
from gridtool.evolution.sets import evolve, evolve_members
from gridtool.lha import PDFSet, load
from gridtool.lha.block import joined

_KEPT = ("Authors", "Reference", "Particle", "ErrorType", "ErrorConfLevel", "ForcePositive")

_log = logging.getLogger(__name__)


def _compare(pdf: PDFSet, evolved: PDFSet) -> None:
    """Metadata cannot tell of every setting, so say when a set's own theory has not reproduced it."""
    x = np.geomspace(max(pdf.blocks[0].x[0], 1e-3), 0.3, 6)
    scale = min(100.0, pdf.blocks[-1].q[-1], evolved.blocks[-1].q[-1])
    old, new = (each.xf(x, scale, [21, 2])[0] for each in (pdf, evolved))
    if (miss := np.abs(new - old).max() / np.abs(old).max()) > 0.03:
        _log.warning(
            "At %g GeV the result is %.0f%% from %s itself, which was not evolved as its metadata says.",
            *(scale, 100 * miss, pdf.name),
        )


def evolve_set(pdf: PDFSet, card: TheoryCard | None = None, *, q: ArrayLike | None = None) -> PDFSet:
    """A set evolved anew from its lowest scale, or from the card's Q0, with its members and error type.

    Without a card the theory is the set's own: NNPDF4.0's, with the order, alpha_s and masses that the set
    states. `q` are the Q knots in GeV.
    """
    x = lambert_knots(float(pdf.blocks[0].x[0]))
    others = [pid for pid in pdf.pids if pid not in PIDS and pdf.xf(x, pdf.blocks[0].q[0], [pid]).any()]
    if pdf.blocks[0].x[-1] != 1 or 21 not in pdf.pids:
        raise InputError(
            f"{pdf.name} lacks a gluon or stops short of x = 1. Evolution needs a set with both."
        )
    if others and card is None:
        raise InputError(
            f"{pdf.name} has the PDG codes {others} besides quarks and the gluon, and QED evolution is not "
            "supported. To evolve it in QCD alone and leave those out, give a card with --card."
        )
    if others:
        _log.warning(
            "%s: the PDG codes %s are left out, with the momentum that they carry.", pdf.name, others
        )
    is_own = card is None
    card = own_card(pdf) if card is None else given_card(pdf, card)
    # On a threshold, LHAPDF reads the upper block.
    below = card.nf0 < card.nf(card.q0 * (1 + 1e-9))
    xf = pdf.xf(x, max(card.q0 * (1 - 1e-9 * below), pdf.blocks[0].q[0]), PIDS)[..., 0]

    cards = member_cards(pdf, card)
    runs = groupby(range(len(pdf)), cards.__getitem__)
    parts = [evolve_members(xf[list(members)], x, own, pdf.name, q) for own, members in runs]
    common = parts[0].metadata.as_keys()
    member_keys = [
        {key: value for key, value in part.metadata.as_keys().items() if value != common.get(key)}
        for part in parts
        for _ in range(len(part))
    ]
    blocks, *other_grids = joined([part.grids[0] for part in parts])
    kept = {key: value for key, value in pdf.metadata.as_keys().items() if key in _KEPT}
    description = f"{pdf.name}. {parts[0].metadata.description}"
    metadata = parts[0].metadata.updated(kept | {"SetDesc": description})
    evolved = PDFSet(pdf.name, metadata, blocks, member_keys, other_grids, pdf.members)
    if is_own:
        _compare(pdf, evolved)
    return evolved


def evolve_source(
    sources: Sequence[str | Path],
    card: TheoryCard | None = None,
    *,
    member: int | None = None,
    q: ArrayLike | None = None,
) -> tuple[PDFSet, dict[str, str]]:
    """A set (or one `member`), or n3fit's files or folders, evolved; and the input's name and SHA-256.

    Without a card, replicas get the theory that their fit's `filter.yml` names, or else the NNLO card.
    """
    found = [find_exportgrids(Path(source)) for source in sources]
    if len(sources) == 1 and not found[0]:
        if Path(sources[0], "nnfit").is_dir():
            raise InputError(f"{sources[0]} has no nnfit/replica_*/*.exportgrid yet. Let n3fit finish first.")
        pdf = load(sources[0], None if member is None else [member])
        return evolve_set(pdf, card, q=q), {pdf.name: pdf.digest()}
    for source, files in zip(sources, found, strict=True):
        if not files:
            raise InputError(
                f"{source} has no .exportgrid file. Give one set, or only n3fit's files or folders."
            )
    if member is not None:
        raise InputError("--member chooses a member of a set. For one of n3fit's replicas, give its file.")
    paths = [path for files in found for path in files]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("An .exportgrid file is given twice, and would count twice. Give each one once.")
    replicas = read_exportgrids(paths)
    _log.info("Read %d replicas at %g GeV, from %s on.", len(paths), replicas.q0, paths[0])
    if card is None:
        cards = set(map(fit_card, {path.absolute().parent.parent: path for path in paths}.values()))
        if len(cards) > 1:
            raise InputError(
                "These replicas come from fits with different theories. Evolve each fit by itself."
            )
        card = cards.pop()
    if card is None or "q0" not in card.model_fields_set:
        card = (card or TheoryCard.read("nnlo")).changed(q0=replicas.q0)
    if not math.isclose(card.q0, replicas.q0, rel_tol=1e-6):
        raise InputError(
            f"Q0: the card has {card.q0:g} GeV, and {paths[0]} is at {replicas.q0:g} GeV. "
            "Give the fit's own card."
        )
    pdf = evolve(replicas.xf, replicas.x, card, name=paths[0].stem, q=q)
    return pdf, {f"{len(paths)} .exportgrid files": digest([file_digest(path) for path in paths])}
