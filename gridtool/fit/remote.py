"""Shares a fit's replicas among workers, which train them for a few seconds at a time and send them back.

A worker holds nothing that the client lacks for longer than that, and a replica can go on with any of them.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gridtool.common.arrays import Ints
from gridtool.fit.devices import BATCH
from gridtool.fit.problem import Problem
from gridtool.fit.state import Replicas, put_rows, rows_of
from gridtool.fit.trainer import Trainer
from gridtool.workers import Cluster, Jobs, Workers

# In seconds.
_TURN = 2.0
_LAST_TURN = 0.5  # Once a worker has few replicas, so that it soon parts with some when another has none.
_OVERDUE = 30.0

_FEW = 8
_SLACK = (
    1 / 8
)  # A share may be this far from the fair one, since changing it costs the worker some preparation.
_SPARE = 0.03
_NONE = np.zeros(0, int)


@dataclass(frozen=True)
class Station:
    """What a worker keeps."""

    problem: Problem

    @cached_property
    def trainer(self) -> Trainer:
        """It is compiled once."""
        return Trainer(self.problem)

    def turn(self, replicas: Replicas, seconds: float) -> Replicas:
        """The replicas after about `seconds` of training."""
        trainer, end = self.trainer, time.monotonic() + seconds
        while not replicas.state.stopped.all():
            trainer.round(replicas)
            if time.monotonic() > end:
                break
        return replicas


class RemoteTrainer:
    """A `Trainer` whose rounds run on workers. `connect` is called when there is first something to train.

    The next few replicas of a single fit are trained ahead, so that the workers do not all wait for a replacement at
    the end. They enter the fit only through `extend`, and so it has the replicas that it would have on one machine.
    """

    def __init__(self, local: Trainer, connect: Callable[[], Workers]) -> None:
        self.problem, self._local, self._connect = local.problem, local, connect
        self._shares: dict[str, Ints] = {}
        self._all: Replicas | None = None  # The fit's replicas, and then the spare ones.

    @classmethod
    @contextmanager
    def on(cls, scheduler: str, local: Trainer) -> Iterator["RemoteTrainer"]:
        """One that uses the workers of a Dask scheduler."""
        with ExitStack() as stack:
            yield cls(
                local, lambda: stack.enter_context(Cluster.connected(scheduler, Station(local.problem)))
            )

    @cached_property
    def _jobs(self) -> Jobs[Ints]:
        return Jobs(self._connect())

    def extend(self, replicas: Replicas | None, fits: Sequence[int]) -> Replicas:
        """`replicas`, followed by one for each entry of `fits`, which may have begun already."""
        if replicas is None or self._all is None:
            return self._local.extend(replicas, fits)
        count = len(replicas.number) + len(fits)
        if (lacking := count - len(self._all.number)) > 0:
            self._all = self._local.extend(self._all, fits[-lacking:])
        return rows_of(self._all, np.arange(count))

    def round(self, replicas: Replicas) -> None:
        """Keep every worker busy until some come back with their replicas, which are updated in place."""
        rows = np.arange(len(replicas.number))
        if self._all is None:
            self._all = rows_of(replicas, rows)
        returned: list[tuple[Ints, Replicas]] = []
        while not returned:
            self._hand_out()
            returned = self._jobs.collect()
        for share, trained in returned:
            # An overdue share may have been given to another worker as well.
            further = (trained.rounds > self._all.rounds[share]) & ~self._all.state.stopped[share]
            put_rows(self._all, share[further], rows_of(trained, further))
            self._all.in_batch[share] &= trained.in_batch
        put_rows(replicas, rows, rows_of(self._all, rows))
        replicas.in_batch[:] = False  # A checkpoint may be resumed on one machine, with one batch.
        self._hand_out()

    def _hand_out(self) -> None:
        busy, workers = self._jobs.running, self._jobs.workers.names()
        assert self._all is not None
        if len(workers) > 1:
            self._all = self._with_spares(self._all)
        self._shares = {w: share for w, share in self._shares.items() if w in workers}
        overdue = [w for w in workers if w in busy and time.monotonic() - busy[w].began > _OVERDUE]
        running = np.flatnonzero(~self._all.state.stopped)
        fair = min(BATCH, math.ceil(len(running) / max(len(workers) - len(overdue), 1)))
        # Those with most go first, so that what they give up is there for the others.
        idle = sorted(set(workers) - set(busy), key=lambda w: (-len(self._shares.get(w, _NONE)), w))
        for worker in idle:
            share = self._shares[worker] = self._share(self._all, worker, fair, overdue)
            if len(share):
                seconds = _TURN if len(share) > _FEW else _LAST_TURN
                self._jobs.start(worker, share, Station.turn, rows_of(self._all, share), seconds)

    def _share(self, replicas: Replicas, worker: str, fair: int, overdue: list[str]) -> Ints:
        """A worker's rows: the same as before, unless they are too many, or others wait."""
        stopped, before = replicas.state.stopped, self._shares.get(worker, _NONE)
        own = before[~stopped[before]]
        waiting = np.setdiff1d(np.flatnonzero(~stopped), np.concatenate([_NONE, *self._shares.values()]))
        if len(own) > fair * (1 + _SLACK):
            # Those furthest behind go to a worker that is ahead.
            share = own[np.argsort(-replicas.state.epoch[own], kind="stable")[:fair]]
        elif len(waiting) and len(own) < min(fair, BATCH * (1 - _SLACK)):
            share = np.concatenate([own, waiting[: fair - len(own)]])
        elif len(own):
            return before[replicas.in_batch[before] | ~stopped[before]]
        else:
            held_up = np.concatenate([_NONE, *(self._shares.get(other, _NONE) for other in overdue)])
            share = held_up[~stopped[held_up]][:fair]
            self._shares = {other: np.setdiff1d(rows, share) for other, rows in self._shares.items()}
        replicas.in_batch[share] = False
        return np.sort(share)

    def _with_spares(self, replicas: Replicas) -> Replicas:
        """With several fits there are none: which fit the next replica belongs to is not known until the end."""
        wanted = self.problem.runcard.replicas
        failed = int(np.sum(replicas.state.stopped & (replicas.state.best_epoch < 0)))
        lacking = wanted + max(math.ceil(_SPARE * wanted), min(failed, wanted)) - len(replicas.number)
        return (
            self._local.extend(replicas, [0] * lacking)
            if lacking > 0 and len(self.problem.data) == 1
            else replicas
        )
