"""Trains a batch of replicas in rounds: a stretch of epochs on the local model, then an exact check of it.

Each replica has its own length of stretch. One whose model chi2 ends further from the exact chi2 than the tolerance
allows is taken back to its last anchor, and tries a shorter stretch. A stretch of one epoch uses no model at all.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from gridtool.common.arrays import Floats, Ints
from gridtool.common.threads import on_all_cores
from gridtool.fit.constraints import EPOCHS_PER_STAGE
from gridtool.fit.objective import Objective, Targets
from gridtool.fit.problem import Draw, Problem
from gridtool.fit.splits import HeldOut, stack
from gridtool.fit.state import Anchor, Replicas, State
from gridtool.fit.step import Stepper
from gridtool.fit.stretches import trusted

BATCH = 128  # The most replicas that train at once; this bounds the memory.
_CPU_TILE = 8  # Replicas that one core steps together.
_LONGEST_STRETCH = 128


class _Fixed(NamedTuple):
    """What does not change in a replica's training."""

    data: Any
    validates: Any
    envelope: Any
    curvature: Any
    held_out: list[HeldOut]


def _rows(structure: Any, rows: Any) -> Any:
    return tf.nest.map_structure(lambda array: array[rows], structure)


def _join(structures: list[Any]) -> Any:
    return tf.nest.map_structure(lambda *arrays: np.concatenate(arrays), *structures)


def _assign(structure: Any, rows: Ints, values: Any) -> None:
    for array, value in zip(tf.nest.flatten(structure), tf.nest.flatten(values), strict=True):
        array[rows] = value


class Trainer:
    """`jit_compile` chooses XLA or a plain graph for everything; by default each part takes the faster one."""

    def __init__(self, problem: Problem, jit_compile: bool | None = None) -> None:
        # By default, recent GPUs multiply matrices to three digits, which the data's precision does not allow.
        tf.config.experimental.enable_tensor_float_32_execution(False)
        self.problem = problem
        sampling, network = problem.sampling, problem.parametrisation
        shape = len(network.flavours), len(sampling.x)
        self._objective = Objective(problem)
        stepper = Stepper(problem, self._objective)

        def anchor(weights: tf.Tensor, envelope: tf.Tensor, targets: Targets) -> Anchor:
            xf = network.xf(network.layers(weights), sampling, envelope)
            return self._objective.anchor(tf.reshape(xf, [-1, shape[0] * shape[1]]), targets)

        def any_batch(*shape: int | None, dtype: tf.DType = tf.float32) -> tf.TensorSpec:
            return tf.TensorSpec([None, *shape], dtype)

        held_out = HeldOut(any_batch(None, dtype=tf.int32), any_batch(None, None), any_batch(None, None))
        targets = Targets(
            any_batch(len(problem.likelihood.data)),
            [held_out] * problem.splitter.groups,
            any_batch(dtype=tf.bool),
        )
        signature = [any_batch(network.size), any_batch(2, *shape), targets]
        self.anchor = tf.function(anchor, signature, autograph=False, jit_compile=jit_compile is True)
        self.advance = tf.function(stepper.advance, autograph=False, jit_compile=jit_compile is not False)
        signature = [any_batch(network.size), any_batch(dtype=tf.int32), any_batch(2, *shape)]
        self._positive = tf.function(stepper.positive, signature, autograph=False)
        self._hadronic_positivity = any(
            table.hadronic for each in problem.likelihood.positivity for table in each.observable.tables
        )
        self._tile = BATCH if tf.config.list_logical_devices("GPU") else _CPU_TILE
        self._fixed: dict[tuple[int, int], _Fixed] = {}

    def extend(self, replicas: Replicas | None, fits: Sequence[int]) -> Replicas:
        """`replicas`, followed by a new one at its starting point for each entry of `fits`."""
        count, training = len(fits), self.problem.runcard.training
        numbers = np.arange(1, count + 1, dtype=np.int32) + (0 if replicas is None else len(replicas.number))
        draws = list(map(self.problem.draw, numbers.tolist(), fits))
        points = np.array([np.sum(~d.trains if self._validates(d) else d.trains) for d in draws])
        state = State.start(np.stack([draw.weights for draw in draws]), training.threshold_chi2 * points)
        size = self._objective.features
        anchor = Anchor(*(np.zeros((count, *shape), np.float32) for shape in ((size,), (2,), (2, size))))
        history = np.full((count, training.epochs // EPOCHS_PER_STAGE + 1, 3), np.nan, np.float32)
        zeros = np.zeros(count, np.int32)
        exponents = np.stack([draw.exponents for draw in draws])
        new = Replicas(
            state, anchor, numbers, np.array(fits, np.int32), exponents, zeros, zeros > 0, zeros, history
        )
        return _join([new] if replicas is None else [replicas, new])

    def round(self, replicas: Replicas) -> None:
        """Take every replica of the batch one stretch further, in place. The result depends on `replicas` alone."""
        rows = self._regroup(replicas)
        before = _rows(replicas, rows)
        running = np.flatnonzero(~before.state.stopped)
        state, modelled = self._stretch(before, running)
        anchor = tf.nest.map_structure(np.asarray, self.anchor(state.weights, self._envelope, self._targets))
        rows, before, state, modelled, anchor = _rows((rows, before, state, modelled, anchor), running)

        tolerance, points = self.problem.runcard.training.tolerance, self.problem.likelihood.points
        close = trusted(before, state, anchor, modelled, tolerance, points)
        picked = close & (state.best_epoch > before.state.epoch)
        if self._hadronic_positivity and picked.any():
            chosen = state.best_weights[picked], state.best_epoch[picked], self._envelope[running[picked]]
            close[picked] = self._positive(*chosen)
        accepted = close | (before.stretch <= 1)
        state.stopped[~np.isfinite(anchor.chi2).all(axis=1)] = True
        _assign((replicas.state, replicas.anchor), rows[accepted], _rows((state, anchor), accepted))
        stretch = np.where(close, 2 * before.stretch, before.stretch // 2)
        replicas.stretch[rows] = stretch.clip(1, _LONGEST_STRETCH)
        replicas.rounds[rows] += 1
        epoch = replicas.state.epoch[rows]
        replicas.history[rows, epoch // EPOCHS_PER_STAGE] = np.column_stack(
            [epoch, replicas.anchor.chi2[rows]]
        )

    def _regroup(self, replicas: Replicas) -> Ints:
        """The batch's rows. Once an eighth of them have stopped, those leave and waiting replicas enter."""
        if 8 * np.sum(replicas.in_batch & replicas.state.stopped) >= np.sum(replicas.in_batch):
            replicas.in_batch[:] = ~replicas.state.stopped & (np.cumsum(~replicas.state.stopped) <= BATCH)
        rows = np.flatnonzero(replicas.in_batch)
        keys = list(zip(replicas.number[rows].tolist(), replicas.fit[rows].tolist(), strict=True))
        if list(self._fixed) != keys:
            entering = [key for key in keys if key not in self._fixed]
            self._fixed |= dict(zip(entering, on_all_cores(self._prepare, entering), strict=True))
            self._fixed = {key: self._fixed[key] for key in keys}
            data, validates, envelope, curvature, held_out = zip(*self._fixed.values(), strict=True)
            self._envelope, self._curvature = np.stack(envelope), np.stack(curvature)
            self._targets = Targets(
                tf.constant(np.stack(data)), stack(held_out, np.float32), tf.constant(validates)
            )
        return rows

    def _validates(self, draw: Draw) -> bool:
        return self.problem.runcard.training.stopping and not draw.trains.all()

    def _prepare(self, number_and_fit: tuple[int, int]) -> _Fixed:
        draw = self.problem.draw(*number_and_fit)
        held_out, validates = self.problem.splitter.hold_out(draw.trains), self._validates(draw)
        return _Fixed(
            draw.pseudodata.astype(np.float32),
            validates,
            self.problem.sampling.envelope(draw.exponents).astype(np.float32),
            self._objective.curvature(held_out, validates),
            [HeldOut(points, *np.array(roots, np.float32)) for points, *roots in held_out],
        )

    def _stretch(self, batch: Replicas, running: Ints) -> tuple[State, Floats]:
        """The batch's state after a stretch, and the model's chi2 there. Like stretches share a tile."""
        order = running[np.argsort(-batch.stretch[running], kind="stable")]
        tiles = np.split(order, range(self._tile, len(order), self._tile))

        def advance(tile: Ints) -> Any:
            padded = np.resize(tile, self._tile)  # Each shape costs a compilation.
            inputs = (batch.state, batch.stretch, batch.anchor, self._curvature, self._envelope)
            return tf.nest.map_structure(
                lambda result: result.numpy()[: len(tile)], self.advance(*_rows(inputs, padded))
            )

        state, modelled = tf.nest.map_structure(np.copy, (batch.state, batch.anchor.chi2))
        _assign((state, modelled), order, _join(on_all_cores(advance, tiles)))
        return state, modelled
