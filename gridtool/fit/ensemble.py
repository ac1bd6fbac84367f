"""Trains replicas, and more in the place of vetoed ones, until enough are kept."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np
import tensorflow as tf

from gridtool.common.arrays import Floats, Ints
from gridtool.common.memory import release_memory
from gridtool.common.progress import progress
from gridtool.common.threads import on_all_cores
from gridtool.evolution import EVOLUTION_BASIS, FROM_EVOLUTION, SET_X, evolve
from gridtool.fit import vetoes
from gridtool.fit.flavours import embedding
from gridtool.fit.problem import Problem
from gridtool.fit.records import ReplicaRecord
from gridtool.fit.remote import RemoteTrainer
from gridtool.fit.splits import chi2_parts, stack
from gridtool.fit.state import Replicas
from gridtool.fit.trainer import Trainer
from gridtool.lha import PDFSet
from gridtool.likelihood import predict

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_CHECKPOINTS = 5.0
_ASSESSED_AT_ONCE = 64
_LEAST_TRIES = 10
_TRIES_PER_REPLICA = 5

Checkpoint = Callable[[Replicas, float], None]


@dataclass(frozen=True)
class Ensemble:
    """Trained replicas with their records, and the time that training took."""

    problem: Problem
    replicas: Replicas
    records: tuple[ReplicaRecord, ...]
    seconds: float

    def xf(self, x: Floats, fit: int = 0) -> Floats:
        """A fit's members 1 to N at Q0, as `[member, flavour, x]` in the evolution basis."""
        rows = np.array(
            [record.replica - 1 for record in self.records if record.member and record.fit == fit]
        )
        return np.concatenate([_xf(self.problem, self.replicas, part, x) for part in _parts(rows)])

    def evolved(self, name: str, fit: int = 0) -> PDFSet:
        """The set of the replicas that are kept, with their mean as member 0."""
        pdf = evolve(
            FROM_EVOLUTION @ self.xf(SET_X, fit), SET_X, self.problem.likelihood.theory.card, name=name
        )
        description = f"{self.problem.runcard.description.strip().rstrip('.')}. {pdf.metadata.description}"
        return replace(pdf, metadata=pdf.metadata.updated({"SetDesc": description}))


def train(
    problem: Problem,
    start: tuple[Replicas, float] | None = None,
    checkpoint: Checkpoint = lambda *_: None,
    title: str = "Training",
    scheduler: str | None = None,
) -> Ensemble:
    """Train until each fit keeps `runcard.replicas`. `start` is what `checkpoint` was once called with.

    With the address of a Dask `scheduler`, its workers do the training.
    """
    local = Trainer(problem)
    with nullcontext(local) if scheduler is None else RemoteTrainer.on(scheduler, local) as trainer:
        return train_with(trainer, start, checkpoint, title)


def train_once(problem: Problem) -> Ensemble:
    """Train `runcard.replicas` of one fit, quietly, and replace none of those that are vetoed."""
    trainer, wanted, began = Trainer(problem), problem.runcard.replicas, time.monotonic()
    replicas = trainer.extend(None, [0] * wanted)
    while not replicas.state.stopped.all():
        trainer.round(replicas)
    records = [record for rows in _parts(np.arange(wanted)) for record in _assess(problem, replicas, rows)]
    return Ensemble(problem, replicas, _judged(records, wanted), time.monotonic() - began)


def train_with(
    trainer: Trainer | RemoteTrainer, start: tuple[Replicas, float] | None, checkpoint: Checkpoint, title: str
) -> Ensemble:
    """`train`, with a given trainer."""
    problem, wanted = trainer.problem, trainer.problem.runcard.replicas
    fits = np.arange(len(problem.data))
    replicas, earlier = start or (trainer.extend(None, fits.repeat(wanted).tolist()), 0.0)
    began = time.monotonic() - earlier
    records: list[ReplicaRecord] = []
    while True:
        _train_all(trainer, replicas, lambda now: checkpoint(now, time.monotonic() - began), title)
        seconds = time.monotonic() - began
        release_memory()
        for rows in _parts(np.arange(len(records), len(replicas.stretch))):
            records += _assess(problem, replicas, rows)
        judged = _judged(records, wanted)
        by_fit = [[record for record in judged if record.fit == fit] for fit in fits]
        kept = np.array([sum(record.member is not None for record in each) for each in by_fit])
        if (kept == wanted).all():
            return Ensemble(problem, replicas, judged, seconds)
        for each, count in zip(by_fit, kept, strict=True):
            if count < wanted and len(each) >= max(_LEAST_TRIES, _TRIES_PER_REPLICA * count):
                raise vetoes.HopelessFit(_hopeless(problem, each))
        replicas = trainer.extend(replicas, fits.repeat(wanted - kept).tolist())
        title = "Training replacements"


def _train_all(
    trainer: Trainer | RemoteTrainer, replicas: Replicas, checkpoint: Callable[[Replicas], None], title: str
) -> None:
    state, epochs = replicas.state, trainer.problem.runcard.training.epochs
    rows, saved, announced = ~state.stopped, time.monotonic(), False
    with progress(title) as show:
        while not state.stopped.all():
            before = state.stopped.sum()
            trainer.round(replicas)
            if not announced:
                log.info("%s: %d replicas have started.", title, rows.sum())
                announced = True
            # Workers train on while a checkpoint is written, so each replica that they finish is saved at once.
            due = state.stopped.all() or (isinstance(trainer, RemoteTrainer) and state.stopped.sum() > before)
            if due or time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS:
                checkpoint(replicas)
                saved = time.monotonic()
            done = np.where(state.stopped, 1.0, state.epoch / epochs)[rows].mean()
            show(float(done), f"{state.stopped[rows].sum()} of {rows.sum()} replicas have stopped")


def _parts(rows: Ints) -> list[Ints]:
    return np.split(rows, range(_ASSESSED_AT_ONCE, len(rows), _ASSESSED_AT_ONCE))


def _xf(problem: Problem, replicas: Replicas, rows: Ints, x: Floats) -> Floats:
    network = problem.parametrisation
    xf = network.evaluate(replicas.state.chosen_weights[rows], replicas.exponents[rows], x)
    return embedding(EVOLUTION_BASIS, network.flavours) @ xf


def _assess(problem: Problem, replicas: Replicas, rows: Ints) -> list[ReplicaRecord]:
    """The records of some replicas, before any veto."""
    likelihood, splitter, state = problem.likelihood, problem.splitter, replicas.state
    draws = [problem.draw(row + 1, replicas.fit[row]) for row in rows]

    def flavours(names: Sequence[str], x: Floats) -> Floats:
        columns = [problem.parametrisation.flavours.index(name) for name in names]
        return problem.parametrisation.evaluate(state.chosen_weights[rows], replicas.exponents[rows], x)[
            :, columns
        ]

    with np.errstate(
        all="ignore"
    ):  # A replica that diverged gets figures that are not numbers, and is vetoed.
        predictions = predict(likelihood.observables, lambda x: _xf(problem, replicas, rows, x))
        misses = predictions - problem.data[replicas.fit[rows]]
        central = [c.chi2(misses) for c in (likelihood.covariance(), problem.covariance)]
        arcs = vetoes.arc_lengths(flavours(vetoes.SMOOTH, vetoes.ARC_X))
        small_x = np.abs(flavours(vetoes.INTEGRABLE, vetoes.INTEGRABILITY_X)).sum(axis=-1)
    residuals = tf.constant(predictions - [draw.pseudodata for draw in draws])
    rotated = splitter.rotate(residuals, splitter.matrices(np.float64))

    def parts(k: int) -> tuple[tf.Tensor, tf.Tensor]:
        own = [(r[k : k + 1], u[k : k + 1]) for r, u in rotated]
        return chi2_parts(own, stack([splitter.hold_out(draws[k].trains)], np.float64))

    training, validation = np.array(on_all_cores(parts, range(len(rows))))[..., 0].T
    return [
        ReplicaRecord(
            replica=int(row + 1),
            epochs=int(state.epoch[row]),
            best_epoch=int(state.best_epoch[row]),
            points_training=int(np.sum(draw.trains)),
            points_validation=int(np.sum(~draw.trains)),
            chi2_training=float(training[k]),
            chi2_validation=float(validation[k]),
            chi2_exp=float(central[0][k]),
            chi2_t0=float(central[1][k]),
            arc_lengths=dict(zip(vetoes.SMOOTH, arcs[k].tolist(), strict=True)),
            small_x=dict(zip(vetoes.INTEGRABLE, small_x[k].tolist(), strict=True)),
            fit=int(replicas.fit[row]),
        )
        for k, (row, draw) in enumerate(zip(rows, draws, strict=True))
    ]


def _judged(records: Sequence[ReplicaRecord], wanted: int) -> tuple[ReplicaRecord, ...]:
    """The records with their vetoes, and with member numbers for the first `wanted` that each fit keeps."""
    fits, chi2 = np.array([r.fit for r in records]), np.array([r.chi2_t0 for r in records])
    reasons = np.empty(len(records), object)
    for fit in np.unique(fits):
        own = [r for r in records if r.fit == fit]
        arcs = {
            f"arc length of {name}": np.array([r.arc_lengths[name] for r in own]) for name in vetoes.SMOOTH
        }
        reasons[fits == fit] = vetoes.veto(
            np.array([r.best_epoch >= 0 for r in own]),
            {name: np.array([r.small_x[name] for r in own]) for name in vetoes.INTEGRABLE},
            {"t0 chi2": chi2[fits == fit], **arcs},
        )
    reasons[vetoes.strays(chi2, fits, reasons == "")] = vetoes.STRAY
    members = {fit: iter(range(1, wanted + 1)) for fit in set(fits)}
    return tuple(
        replace(record, veto=reason, member=None if reason else next(members[record.fit], None))
        for record, reason in zip(records, reasons, strict=True)
    )


def _hopeless(problem: Problem, records: Sequence[ReplicaRecord]) -> str:
    counts = Counter(record.veto for record in records if record.veto)
    reasons = "; ".join(f"{reason}: {count}" for reason, count in counts.most_common())
    cause = f"{counts.total()} of {len(records)} replicas were vetoed ({reasons}), so the fit stops."
    if counts.most_common(1)[0][0].startswith("integrability"):
        return f"{cause} Lower the smallx exponents of those flavours, or add integrability sets."
    training = problem.runcard.training
    chi2 = np.nanmedian(
        [
            r.chi2_validation / r.points_validation
            if r.points_validation
            else r.chi2_training / r.points_training
            for r in records
        ]
    )
    return (
        f"{cause} An epoch passes when positivity holds and the validation chi2 per point is under threshold_chi2, "
        f"{training.threshold_chi2:g}; the median here is {chi2:.3g}. Give it more than {training.epochs} epochs, "
        "or check the data, the theory and the exponents."
    )
