"""FK tables of deep-inelastic scattering."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gridtool.common.arrays import Floats
from gridtool.common.cache import cached_arrays, digest
from gridtool.common.errors import InputError
from gridtool.evolution import PIDS, TABLE_X, Evolution, TheoryCard
from gridtool.processes import _yadism, observables
from gridtool.processes.channels import Channels
from gridtool.processes.convolution import convolution_matrix
from gridtool.processes.reaction import STRUCTURE_FUNCTIONS, Reaction
from gridtool.processes.schemes import check_card, parts
from gridtool.tables import FKTable
from gridtool.tables.flavours import initial_basis
from gridtool.tables.stamp import versions

_CACHE_VERSION = 2
_SCALES_AT_ONCE = 32
_ROUNDING = 1e-13
_LARGEST_Q2 = 1e8
_LARGEST_X = 0.9 + 1e-9  # Beyond it the knots are too few for a PDF that falls steeply.
_CLOSED = 1 - 1e-6  # Nothing is left of a convolution that starts above this.


def dis_table(
    reaction: Reaction,
    card: TheoryCard,
    x: ArrayLike,
    q2: ArrayLike,
    y: ArrayLike | None = None,
    *,
    name: str = "The DIS table",
) -> FKTable:
    """The FK table of a reaction, with a bin for each point `x[bin]`, `q2[bin]` (GeV^2), `y[bin]`.

    Structure functions need no `y`. A bin with Q below the card's Q0 is NaN. The table is cached by its
    content. `name` is the table's, and stands for the points in messages.
    """
    check_card(card)
    points = _checked_points(reaction, x, q2, y, name)
    key = digest(theory_digest(card), reaction.model_dump(), points)
    stored = cached_arrays("dis-tables", key, lambda: {"weights": _weights(reaction, card, points)})
    flavours = initial_basis(card).names
    return FKTable(TABLE_X, flavours, np.arange(len(flavours))[:, None], stored["weights"], name).trimmed()


def theory_digest(card: TheoryCard) -> str:
    """A digest of a card and of the code that makes DIS tables from it."""
    return digest(_CACHE_VERSION, versions(), _yadism.versions(), card.model_dump(mode="json"))


def _checked_points(
    reaction: Reaction, x: ArrayLike, q2: ArrayLike, y: ArrayLike | None, name: str
) -> Floats:
    """`[bin, (x, Q^2, y)]`, with y = 0 where the observable has none."""
    if reaction.needs_y and y is None:
        raise InputError(f"{name}: the cross section {reaction.kind} depends on y. Give y for each point.")
    try:
        columns = [np.asarray(each, float) for each in (x, q2, y if reaction.needs_y else 0.0)]
        points = np.stack(np.broadcast_arrays(*map(np.atleast_1d, columns)), axis=-1)
    except (TypeError, ValueError):
        points = np.empty(0)
    if points.ndim != 2 or not len(points):
        raise InputError(f"{name}: x, Q2 and y must be lists of numbers of one length. Correct them.")
    x, q2, y = points.T
    for label, values, inside, allowed in (
        ("x", x, (x >= TABLE_X[0]) & (x <= _LARGEST_X), f"from {TABLE_X[0]:g} to {_LARGEST_X:g}"),
        ("Q2", q2, (q2 > 0) & (q2 <= _LARGEST_Q2), f"above 0 and up to {_LARGEST_Q2:g} GeV^2"),
        ("y", y, (y >= 0) & (y <= 1), "from 0 to 1"),
    ):
        if not inside.all():
            first = int(inside.argmin())
            raise InputError(
                f"{name}: point {first + 1} has {label} = {values[first]:g}, and {label} must be {allowed}. "
                "Correct or remove that point."
            )
    return points


@dataclass(frozen=True, eq=False)
class _Group:
    """Channels whose convolutions start at the same point: `samples[channel, (part, node)]`, summed over
    orders, and `partons[channel, scheme, structure function, pid]`, where the scheme has nf - 3 for index."""

    stretch: float
    local_stretch: float
    samples: Floats
    partons: Floats


def _weights(reaction: Reaction, card: TheoryCard, points: Floats) -> Floats:
    """`[bin, flavour, knot]` at Q0. Points of one Q^2 share their channels and their evolution."""
    evolution, channels, start = Evolution(card), Channels(reaction, card), initial_basis(card)
    weights = np.zeros((len(points), len(start.names), len(TABLE_X)))
    defined = points[:, 1] >= card.q0**2 * (1 - 1e-9)
    weights[~defined] = np.nan
    scales = np.unique(points[defined, 1])
    for first in range(0, len(scales), _SCALES_AT_ONCE):
        pending = []
        for q2 in scales[first : first + _SCALES_AT_ONCE].tolist():
            bins = np.flatnonzero(points[:, 1] == q2)
            at_scale = _at_scale(reaction.kind, channels, evolution, points[bins])
            pending += [(q2, 3 + i, bins, each) for i, each in enumerate(at_scale) if each.any()]
        if pending:
            operators = evolution.operators(TABLE_X, [each[0] for each in pending], [e[1] for e in pending])
            flavours = (operators.flavours @ start.to_pids).transpose(0, 2, 1)
            for (_, _, bins, each), kernels in zip(pending, operators.kernels, strict=True):
                weights[bins] += (flavours @ each[:, None] @ kernels).sum(axis=1)
    if not np.isfinite(weights[defined]).all():
        x, q2, _ = points[defined & ~np.isfinite(weights).all(axis=(1, 2))][0]
        raise InputError(f"yadism has no finite result at x = {x:g}, Q2 = {q2:g} GeV^2. Remove that point.")
    # Flavours that cancel, such as V in photon exchange, leave rounding errors and not zeros.
    weights[np.abs(weights) < _ROUNDING * np.abs(weights).max(axis=(1, 2), keepdims=True)] = 0.0
    return weights


def _at_scale(kind: str, channels: Channels, evolution: Evolution, points: Floats) -> Floats:
    """`[scheme, bin, pid, knot]`: the weights of x f at the points' own scale, with 3 to 6 flavours."""
    card = evolution.card
    shifted = [observables.factors(kind, channels.projectile_pid, card, *point) for point in points.tolist()]
    needed = np.any([factors for _, factors in shifted], axis=(0, 2))
    groups = _groups(channels, evolution, needed, float(points[0, 1]), min(xi for xi, _ in shifted))
    weights = np.zeros((4, len(points), len(PIDS), len(TABLE_X)))
    for index, (xi, factors) in enumerate(shifted):
        structure = np.zeros((4, len(STRUCTURE_FUNCTIONS), len(PIDS), len(TABLE_X)))
        for group in groups:
            if xi * group.stretch < _CLOSED:
                matrix = convolution_matrix(xi * group.stretch, xi * group.local_stretch)
                structure += np.tensordot(group.partons, group.samples @ matrix, (0, 0))
        weights[:, index] = (structure @ np.tensordot(factors, observables.integrals(), 1)).sum(axis=1)
    return weights


def _groups(channels: Channels, evolution: Evolution, needed: Floats, q2: float, x: float) -> list[_Group]:
    """The channels of the `needed` structure functions at one Q^2, less those that are closed at `x`."""
    members = defaultdict(list)
    couplings: dict[int, float] = {}
    for part in parts(evolution.card, q2):
        if part.pdf_nf not in couplings:
            couplings[part.pdf_nf] = evolution.alphas(q2, part.pdf_nf)[0] / (4 * np.pi)
        powers = part.weight * couplings[part.pdf_nf] ** np.arange(part.order + 1)
        for index in np.flatnonzero(needed):
            for channel in channels.at(STRUCTURE_FUNCTIONS[index], part, q2):
                if x * channel.stretch < _CLOSED:
                    partons = np.zeros((4, len(STRUCTURE_FUNCTIONS), len(PIDS)))
                    partons[part.pdf_nf - 3, index] = channel.partons
                    samples = powers @ channel.samples()[: len(powers)]
                    members[channel.stretch, channel.local_stretch].append((samples, partons))
    return [_Group(*key, *map(np.array, zip(*each, strict=True))) for key, each in members.items()]
