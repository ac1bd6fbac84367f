"""The commands that train networks, with their default settings and their tables in the cache.

n3fit trains 32 replicas of the global fit at once for 300 epochs, of which the last 200 are timed. gridtool's time
for a replica and epoch is that of its whole fit, with compilation, validation, checkpoints and replacements.
"""

import sys
from contextlib import redirect_stdout

import n3fit_peer
from harness import Row, Time, case, gridtool, programs

from gridtool.common.threads import usable_cores
from gridtool.fit import Runcard


def fit_rows(data, *arguments):
    """The whole command, and what is not training; and the seconds for each replica and epoch."""
    result, used = gridtool("fit", *arguments, "--force", "--json")
    count, rest = result["replicas"], 1 - result["train_seconds"] / used.wall
    given = f"{data}, {count:,} replica{'s' * (count > 1)}"
    rows = Row("`fit`", given, used), Row("`fit`, outside training", given, used.times(rest))
    return rows, result["train_seconds"] / result["replica_epochs"]


@case(slow=True, small=100, large=1000)
def fit(bench, replicas):
    yield from fit_rows("DIS", "--replicas", replicas, "-o", bench.work / f"fit{replicas}")[0]


@case(slow=True, one=(1, 1), batch=(100, 32))
def n3fit(bench, replicas):
    programs("n3fit")
    (ours, theirs), (runcard, theory) = replicas, bench.global_fit()
    n3fit_peer.prepare(bench.work / "n3fit", theory, runcard)
    peer = n3fit_peer.run(bench.work / "n3fit", theirs, 300, usable_cores()).epoch_seconds
    rows, step = fit_rows(
        "Global", runcard, "--theory", theory, "--replicas", ours, "-o", bench.scratch / "fit"
    )
    yield from rows
    label = f"n3fit, {theirs} at once"
    yield Row(
        "A replica's epoch, in wall time", rows[0].input, None, Time(step, step), label, Time(peer, peer)
    )


@case(
    slow=True,
    closure=("closure", "NNPDF40_nnlo_as_01180", "--member", 1, "--fits", 10, "--replicas", 25),
    future=("future", "--hold-out", "HERA*"),
    hyperopt=("hyperopt", "--trials", 4),
    toy=("methods", "--toy"),
    methods=("methods",),
    paper=("study",),
)
def study(bench, arguments):
    if arguments[0] == "closure":
        bench.folder(arguments[1])
    _, used = gridtool(*arguments, "-o", bench.scratch / "study")
    yield Row(f"`{' '.join(map(str, arguments))}`", "" if "--toy" in arguments else "DIS", used)


@case(slow=True)
def cluster(bench, _):
    from cluster import on_workers

    with redirect_stdout(sys.stderr):
        ensembles = on_workers(Runcard(replicas=300))
    for workers, done in zip(("one Dask worker", "two Dask workers"), ensembles, strict=True):
        yield Row(
            f"Training on {workers}, in wall time",
            "DIS, 300 replicas",
            python=Time(done.seconds, done.seconds),
        )
