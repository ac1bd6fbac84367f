"""A card's integrals as a PineAPPL grid, with its metadata."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gridtool.common.errors import InputError
from gridtool.processes.lhc.card import GridCard
from gridtool.processes.lhc.integration import Integral
from gridtool.processes.lhc.partons import Process
from gridtool.tables import read_grid
from gridtool.tables.files import SUFFIX
from gridtool.tables.flavours import PROTON
from gridtool.tables.writing import CARD_KEY, Layout, write_grid

_PARTICLES = {"p": PROTON, "pbar": -PROTON}
_FINAL_STATES = {"Z": "Z/gamma -> l+ l-", "W+": "W+ -> l+ nu", "W-": "W- -> l- nubar", "H": "H (heavy top)"}
_FLOORS = {
    "lepton_pt": "lepton pT",
    "leading_lepton_pt": "leading lepton pT",
    "missing_pt": "missing pT",
    "transverse_mass": "mT",
}
# Each variable's label, and the same in TeX.
_LABELS = {
    "mass": ("M", "M"),
    "y": ("y", "y"),
    "abs_y": ("|y|", "|y|"),
    "eta": ("eta", r"\eta_\ell"),
    "abs_eta": ("|eta|", r"|\eta_\ell|"),
}


def check_output(path: Path, force: bool) -> None:
    """Raise an `InputError` unless a grid may be written to `path`."""
    if not path.name.endswith(SUFFIX) or path.is_dir():
        raise InputError(f"{path} cannot be a grid's file. Give a file name that ends in {SUFFIX}.")
    if not path.exists():
        return
    try:
        ours = CARD_KEY in (metadata := read_grid(path, 0).metadata) and "theory_card" not in metadata
    except InputError:
        ours = False
    if not ours:
        raise InputError(
            f"{path} exists and is not a grid that `gridtool grid make` wrote, so --force does not replace it. "
            "Choose another name, or remove it yourself."
        )
    if not force:
        raise InputError(f"{path} exists. Choose another name, or add --force to replace it.")


def _description(card: GridCard) -> str:
    """The process, the energy and every cut."""
    cuts, ranges = card.cuts, {"M": card.cuts.mass}
    if card.process == "Z" and not card.bins.mass:
        ranges["M"] = card.each_bin()[0].mass
    ranges |= {"y": cuts.rapidity, "lepton eta": cuts.lepton_eta}
    said = [f"{r[0]:g} < {name} < {r[1]:g}" + " GeV" * (name == "M") for name, r in ranges.items() if r]
    said += [f"{name} > {least:g} GeV" for key, name in _FLOORS.items() if (least := getattr(cuts, key))]
    collision = f"{' '.join(card.beams)} -> {_FINAL_STATES[card.process]} at {card.energy / 1000:g} TeV"
    return ": ".join(filter(None, [f"{collision}, NLO QCD", ", ".join(said)]))


def _metadata(card: GridCard, integrals: Sequence[Integral]) -> dict[str, str]:
    label, tex = _LABELS[card.bins.variable]
    return {
        "description": card.description or _description(card),
        "x1_label": label,
        "x1_label_tex": f"${tex}$",
        "x1_unit": "GeV" if card.bins.mass else "",
        "y_label": f"dsigma/d{label}",
        "y_label_tex": rf"$\mathrm{{d}}\sigma/\mathrm{{d}}{tex}$",
        "y_unit": "pb/GeV" if card.bins.mass else "pb",
        "integration_errors": json.dumps([float(f"{each.error:.3g}") for each in integrals]),
        "integration_points": json.dumps([each.points for each in integrals]),
        CARD_KEY: card.model_dump_json(exclude_none=True),
    }


def write(path: Path, card: GridCard, process: Process, integrals: Sequence[Integral]) -> None:
    """Write the grid."""
    strong, weak = process.power, process.electroweak_power
    layout = Layout(
        beams=[_PARTICLES[beam] for beam in card.beams],
        orders=[(strong, weak, 0, 0), *((strong + 1, weak, *logs) for logs in ((0, 0), (1, 0), (0, 1)))],
        channels=[channel.pairs for channel in process.channels],
        edges=card.bins.edges,
    )
    bins = (
        (each.nodes.scales**2, each.nodes.x, each.weights * np.outer(each.nodes.x, each.nodes.x))
        for each in integrals
    )
    write_grid(path, layout, bins, _metadata(card, integrals))
