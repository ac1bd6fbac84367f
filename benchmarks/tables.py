"""Evolving grids and convolving FK tables, side by side with PineAPPL.

    GRIDTOOL_REFERENCE=DIR python benchmarks/tables.py

PineAPPL has no evolution and no PDFs of its own, so it is handed gridtool's operators and values ready made,
outside its time. gridtool's time for evolving includes making the operators; both include reading the grid.
"""

import itertools
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pineappl

from gridtool.cli._shared import print_table
from gridtool.evolution import (
    EVOLUTION_BASIS,
    EVOLUTION_PIDS,
    FROM_EVOLUTION,
    PIDS,
    TABLE_X,
    TO_EVOLUTION,
    Evolution,
    interpolation_weights,
)
from gridtool.tables import FKTable, Theory, build_theory, evolve_grid, read_grid
from gridtool.tables.flavours import basis

GRIDS = ("HERA_NC_318GEV_EM_SIGMARED", "ATLAS_DY_7TEV_CC", "DYE605", "CMS_TTB_5TEV_TOT", "CMS_2JET_7TEV")
MEMBERS = 101
THEIR_MEMBERS = 5  # PineAPPL takes one member a call, so its time for a few is scaled up.


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def members():
    """`xf[member, flavour, x]` on `TABLE_X` in the evolution basis: smooth shapes of four flavours."""
    random = np.random.default_rng(0)
    small, large = (random.uniform(*ends, (MEMBERS, len(PIDS), 1)) for ends in ((-0.2, 0.1), (3, 6)))
    active = np.array([pid == 21 or abs(pid) <= 4 for pid in PIDS])[:, None]
    return TO_EVOLUTION @ (active * TABLE_X**small * (1 - TABLE_X) ** large)


def our_convolution(table: FKTable, xf):
    flavours = [EVOLUTION_BASIS.index(name) for name in table.flavours]
    return table.convolve(xf[:, flavours][:, :, np.searchsorted(TABLE_X, table.x)])


def look_ups(xf):
    """For each member, x f by `(pid, x)`: the least that PineAPPL's callback can cost."""
    keys = list(itertools.product(PIDS, TABLE_X.tolist()))
    return [dict(zip(keys, member.ravel().tolist(), strict=True)) for member in FROM_EVOLUTION @ xf]


def their_convolution(table, values):
    beam = table.convolutions[:1]
    return np.array([table.convolve(beam, [lambda pid, x, _, at=at: at[pid, x]]) for at in values])


def their_evolution(path: Path, evolution: Evolution):
    """PineAPPL's FK table of a grid, and the seconds that it spent."""
    grid, seconds = timed(pineappl.grid.Grid.read, path)
    mask = pineappl.boc.Order.create_mask(grid.orders(), 3, 0, False)
    info, start = grid.evolve_info(mask), basis(4)
    codes = [EVOLUTION_PIDS[EVOLUTION_BASIS.index(name)] for name in start.names]
    # PineAPPL's operators act on f, and end on the grid's own nodes.
    onto_nodes = interpolation_weights(TABLE_X, np.clip(info.x1, TABLE_X[0], 1)) / info.x1[:, None]
    pids = [pid for pid in info.pids1.tolist() if pid in PIDS]
    rows = [PIDS.index(pid) for pid in pids]
    kind, waited = grid.convolutions[0].convolution_types, 0.0

    def operator(q2):
        dense = evolution.operators(TABLE_X, [q2])[0][rows]
        dense = np.einsum("nx,pxqy,qa->pnay", onto_nodes, dense, start.to_pids, optimize=True) * TABLE_X
        return np.ascontiguousarray(dense)

    def slices():
        nonlocal waited
        for q2 in info.fac1:
            dense, spent = timed(operator, q2)
            waited += spent
            ends = (evolution.card.q0**2, codes, TABLE_X, q2, pids, info.x1)
            yield pineappl.evolution.OperatorSliceInfo(*ends, pineappl.pids.PidBasis.Evol, kind), dense

    alphas = evolution.alphas(info.ren1)
    table, spent = timed(grid.evolve, [slices()], mask, (1.0, 1.0, 1.0), info.ren1, alphas)
    return table, seconds + spent - waited


def row(job, name, theirs, ours, difference):
    return [job, name, f"{theirs:.3f}", f"{ours:.4f}", f"{theirs / ours:.1f}", f"{difference:.0e}"]


def main():
    theory = Theory(Path(os.environ["GRIDTOOL_REFERENCE"]) / "nnpdf40")
    evolution, xf, rows = Evolution(theory.card), members(), []
    evolution.operators(TABLE_X, [1e4])  # The set-up is paid once, however many grids follow.
    values = look_ups(xf[:THEIR_MEMBERS])
    with tempfile.TemporaryDirectory() as scratch:
        built = build_theory(theory, GRIDS, [], Path(scratch) / "theory")
        for name in GRIDS:
            path = theory.table_path(name)
            table, ours = timed(lambda path: evolve_grid(read_grid(path, 2), evolution), path)
            evolved, theirs = their_evolution(path, evolution)
            predictions, our_seconds = timed(our_convolution, table, xf)
            difference = np.abs(their_convolution(evolved, values[:1]) / predictions[:1] - 1).max()
            rows.append(row("evolve", name, theirs, ours, difference))

            written = pineappl.fk_table.FkTable.read(built.table_path(name))
            written.rotate_pid_basis(pineappl.pids.PidBasis.Pdg)  # It would otherwise rotate at every call.
            expected, theirs = timed(their_convolution, written, values)
            theirs *= MEMBERS / THEIR_MEMBERS
            difference = np.abs(expected / predictions[:THEIR_MEMBERS] - 1).max()
            rows.append(row(f"convolve {MEMBERS}", name, theirs, our_seconds, difference))
    print_table(["job", "grid", "PineAPPL s", "gridtool s", "ratio", "difference"], sorted(rows))

    names = [path.name.removesuffix(".pineappl.lz4") for path in (theory.folder / "grids").iterdir()]
    with tempfile.TemporaryDirectory() as os.environ["GRIDTOOL_CACHE"]:
        for cache in ("cold", "warm"):
            fresh = Theory(theory.folder)
            _, seconds = timed(lambda fresh: [fresh.table(name).bins for name in names], fresh)
            print(f"All {len(names)} tables, {cache} cache: {seconds:.1f} s")


if __name__ == "__main__":
    main()
