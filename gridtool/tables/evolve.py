"""From a grid to an FK table.

With W a grid's weights moved onto the table's knots and E the operator from Q0,

    FK[a, i, b, j] = sum over Q of E[A, k, a, i](Q) W[A, k, B, l](Q) E[B, l, b, j](Q).

The sums run in the evolution basis, where about one in eight of E's flavour blocks is not zero.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import product

import numpy as np

from gridtool.common.arrays import Floats
from gridtool.common.errors import InputError
from gridtool.evolution import TABLE_X, Evolution, TheoryCard, interpolation_weights
from gridtool.tables.files import SUFFIX
from gridtool.tables.fktable import FKTable
from gridtool.tables.flavours import Basis, basis
from gridtool.tables.grid import Grid, Subgrid

_DIGITS = 10  # Scales or nodes that agree to this many digits are the same.
_ROUNDING = 1e-11  # What is this small, beside the terms that it is summed with, is a zero.
_SCALES_AT_ONCE = 64
_NUMBERS_AT_ONCE = 2**20

# For each scale, the subgrids that use it and its index in each.
_Terms = dict[float, list[tuple[Subgrid, int]]]


@dataclass(frozen=True, eq=False)
class _Step:
    """All that a scale's weights are multiplied by.

    `blocks[A, a]` is E[A, :, a, :] where that is not zero, with A in `basis`; None stands for the identity.
    """

    q2: float
    alphas: float
    basis: Basis
    blocks: dict[tuple[int, int], Floats] | None


def evolve_grid(grid: Grid, evolution: Evolution) -> FKTable:
    """A grid's FK table at the card's Q0, with the card's alpha_s.

    Its nodes are among `TABLE_X`, which is continued downward if the grid reaches lower. A bin that has any
    weight below Q0 gets NaN.
    """
    card = evolution.card
    q02 = _rounded(card.q0**2)
    terms = _by_scale(grid)
    undefined = {subgrid.bin for q2 in terms if q2 < q02 for subgrid, _ in terms[q2]}
    terms = {
        q2: kept for q2, each in terms.items() if (kept := [t for t in each if t[0].bin not in undefined])
    }
    knots = _knots(subgrid for each in terms.values() for subgrid, _ in each)
    start = _initial_basis(card)

    steps = _steps(evolution, knots, sorted(terms))
    weights = _contract(grid, terms, steps, knots, partial(interpolation_weights, knots), start)
    if not np.isfinite(weights).all():
        raise InputError(f"{grid.path} has weights that are not finite. Make it again.")
    weights[sorted(undefined)] = np.nan
    return _table(grid, knots, start, weights)


def grid_as_table(grid: Grid, card: TheoryCard) -> FKTable:
    """An FK table that was read as a grid, on its own nodes. It may be in the flavour or evolution basis."""
    terms = _by_scale(grid)
    if len(terms) > 1 or any(subgrid.power for subgrid in grid.subgrids):
        raise InputError(f"{grid.path} is a grid, not an FK table. Move it to the theory's grids/ folder.")
    for q2 in terms:
        if not math.isclose(q2, card.q0**2, rel_tol=1e-6):
            raise InputError(
                f"{grid.path} starts from Q0 = {math.sqrt(q2):.6g} GeV, but the theory card has "
                f"Q0 = {card.q0:g} GeV. Use the card that the table was made with."
            )
    nodes = {x for subgrid in grid.subgrids for x in subgrid.x}
    knots = np.array(sorted({_rounded(x): x for each in nodes for x in each}.values() or [1.0]))
    start = _initial_basis(card)

    def nearest(x: Floats) -> Floats:
        return np.eye(len(knots))[np.abs(x[:, None] - knots).argmin(axis=1)]

    steps = (_Step(q2, 1.0, start, None) for q2 in terms)
    return _table(grid, knots, start, _contract(grid, terms, steps, knots, nearest, start))


@cache
def _rounded(value: float) -> float:
    return float(f"{value:.{_DIGITS}g}")


def _initial_basis(card: TheoryCard) -> Basis:
    """The flavours that are independent at Q0: the active ones, and the heavy ones that are fitted."""
    return basis(max(card.nf0, 4 * card.fitted_charm, 5 * card.fitted_bottom))


def _by_scale(grid: Grid) -> _Terms:
    terms: _Terms = defaultdict(list)
    for subgrid in grid.subgrids:
        for index, q2 in enumerate(subgrid.q2):
            if len(subgrid.q2) == 1 or subgrid.weights[index].any():
                terms[_rounded(q2)].append((subgrid, index))
    return dict(terms)


def _knots(subgrids: Iterable[Subgrid]) -> Floats:
    """`TABLE_X`, continued with about its own spacing down to the lowest node of any subgrid."""
    lowest = min(map(min, {x for subgrid in subgrids for x in subgrid.x}), default=1.0)
    first, second = TABLE_X[:2]
    if _rounded(lowest) >= _rounded(first):
        return TABLE_X
    lowest = min(lowest, first**2 / second)
    count = round(math.log(first / lowest) / math.log(second / first))
    return np.concatenate([np.geomspace(lowest, first, count, endpoint=False), TABLE_X])


def _steps(evolution: Evolution, knots: Floats, scales: list[float]) -> Iterator[_Step]:
    """The step of each scale in turn. Operators are made a few at a time, to bound the memory."""
    card = evolution.card
    start = _initial_basis(card)
    for first in range(0, len(scales), _SCALES_AT_ONCE):
        some = scales[first : first + _SCALES_AT_ONCE]
        # Rounding must not move a scale off Q0, nor to the lower side of a threshold.
        exact = [card.q0**2 if q2 == _rounded(card.q0**2) else q2 for q2 in some]
        nf = [card.nf(math.sqrt(q2) * (1 + 10.0 ** (1 - _DIGITS))) for q2 in some]
        operators = evolution.operators(knots, exact, nf)
        alphas = evolution.alphas(exact, nf).tolist()
        for q2, coupling, active, kernels in zip(some, alphas, nf, operators.kernels, strict=True):
            end = basis(max(active, start.nf))
            blocks = np.tensordot(end.from_pids @ operators.flavours @ start.to_pids, kernels, (0, 0))
            sizes = np.abs(blocks).max(axis=(2, 3))
            used = np.argwhere(sizes > _ROUNDING * sizes.max()).tolist()
            yield _Step(q2, coupling, end, {(out, into): blocks[out, into] for out, into in used})


def _contract(
    grid: Grid,
    terms: _Terms,
    steps: Iterable[_Step],
    knots: Floats,
    interpolate: Callable[[Floats], Floats],
    start: Basis,
) -> Floats:
    """The table's weights `[bin, a, x]` or `[bin, a, b, x, x]`; `interpolate(x)` gives `[x, knot]`."""

    @cache
    def onto_knots(nodes: tuple[float, ...]) -> Floats:
        """`[node, knot]`: f at the nodes from x f at the knots."""
        x = np.array(nodes)
        matrix = interpolate(np.clip(x, knots[0], knots[-1]))
        return np.where(np.abs(matrix) > 1e-9, matrix, 0.0) / x[:, None]

    @cache
    def channels_in(end: Basis) -> Floats:
        channels = grid.channels @ end.to_pids
        return end.to_pids.T @ channels if grid.convolutions == 2 else channels

    beams = grid.convolutions
    result = np.zeros((len(grid.normalisations), *[len(start.names)] * beams, *[len(knots)] * beams))
    bins_at_once = max(1, _NUMBERS_AT_ONCE // result[0].size)
    for step in steps:
        by_bin: dict[int, dict[int, Floats]] = defaultdict(dict)
        for subgrid, index in terms[step.q2]:
            weights = subgrid.weights[index] @ onto_knots(subgrid.x[-1])
            if beams == 2:
                weights = onto_knots(subgrid.x[0]).T @ weights
            weights *= step.alphas**subgrid.power
            channels = by_bin[subgrid.bin]
            channels[subgrid.channel] = weights + channels.get(subgrid.channel, 0.0)
        bins = list(by_bin)
        for first in range(0, len(bins), bins_at_once):
            some = bins[first : first + bins_at_once]
            used = sorted({channel for bin_ in some for channel in by_bin[bin_]})
            weights = np.zeros((len(used), len(some), *[len(knots)] * beams))
            for (row, channel), (column, bin_) in product(enumerate(used), enumerate(some)):
                weights[row, column] = by_bin[bin_].get(channel, 0.0)
            _add_evolved(result, some, weights, channels_in(step.basis)[used], step)
    result /= grid.normalisations.reshape(-1, *[1] * (2 * beams))
    return result


def _add_evolved(result: Floats, bins: list[int], weights: Floats, channels: Floats, step: _Step) -> None:
    """Add one scale's `weights[channel, bin, x(, x)]`, with `channels[channel, A(, B)]`, to these bins."""
    flavours = result.shape[1]
    if step.blocks is None:
        result[bins] += np.moveaxis(np.tensordot(channels, weights, (0, 0)), channels.ndim - 1, 0)
        return
    if weights.ndim == 3:
        evolved = _evolve_last(np.tensordot(channels, weights, (0, 0)), step.blocks, flavours, slice(None))
        result[bins] += evolved.swapaxes(0, 1)
        return
    # Evolution only feeds x from higher x, so the rows under the lowest node with weight can be left out.
    first, second = (
        slice(nodes.min(initial=weights.shape[-1] - 1), None) for nodes in weights.any(axis=(0, 1)).nonzero()
    )
    both = np.tensordot(channels.transpose(2, 1, 0), weights[:, :, first, second], 1)  # [B, A, bin, k, l]
    half = _evolve_last(both, step.blocks, flavours, second)  # [b, A, bin, k, j]
    evolved = _evolve_last(half.transpose(1, 0, 2, 4, 3), step.blocks, flavours, first)  # [a, b, bin, j, i]
    result[bins] += evolved.transpose(2, 0, 1, 4, 3)


def _evolve_last(
    weights: Floats, blocks: dict[tuple[int, int], Floats], flavours: int, rows: slice
) -> Floats:
    """`[a, ..., i] = sum weights[A, ..., k] E[A, k, a, i]`, where k runs over `rows` of the knots."""
    flat = weights.reshape(len(weights), -1, weights.shape[-1])
    result = np.zeros((flavours, flat.shape[1], next(iter(blocks.values())).shape[1]))
    for (out, into), block in blocks.items():
        result[into] += flat[out] @ block[rows]
    return result.reshape(flavours, *weights.shape[1:-1], -1)


def _table(grid: Grid, knots: Floats, start: Basis, weights: Floats) -> FKTable:
    """The trimmed table of `_contract`'s weights. Hadronic ones are large, and kept in single precision."""
    beams = grid.convolutions
    weights = weights.reshape(len(weights), -1, *[len(knots)] * beams)
    kept = np.empty(weights.shape, np.float32 if beams == 2 else np.float64)
    for target, each in zip(kept, weights, strict=True):
        # Flavours that cancel, such as V in photon exchange, leave rounding errors and not zeros.
        sizes = np.abs(each)
        largest = sizes.max(axis=0)
        target[:] = np.nan if np.isnan(largest).any() else np.where(sizes > _ROUNDING * largest, each, 0.0)
    channels = np.array(list(product(range(len(start.names)), repeat=beams)))
    return FKTable(knots, start.names, channels, kept, grid.path.name.removesuffix(SUFFIX)).trimmed()
