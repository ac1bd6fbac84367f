"""All that changes as replicas train, as arrays whose first axis is the replica. A checkpoint holds just this."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gridtool.common.cache import load_arrays, save_arrays


class State(NamedTuple):
    """The optimiser and the stopping rule. `epoch` counts the steps taken; `best_epoch` is -1 until one passes."""

    weights: Any
    first_moment: Any
    second_moment: Any
    epoch: Any
    stopped: Any
    best_weights: Any
    best_chi2: Any
    best_epoch: Any

    @classmethod
    def start(cls, weights: np.ndarray, chi2_limit: np.ndarray) -> "State":
        """Before the first epoch. An epoch can only be the best with a validation chi2 under `chi2_limit`."""
        zeros, epoch = np.zeros_like(weights), np.zeros(len(weights), np.int32)
        return cls(weights, zeros, zeros, epoch, epoch > 0, weights, chi2_limit.astype(np.float32), epoch - 1)

    @property
    def chosen_weights(self) -> np.ndarray:
        """The weights of the best epoch, or of the last where none passed."""
        return np.where(self.best_epoch[:, None] >= 0, self.best_weights, self.weights)


class Anchor(NamedTuple):
    """The exact `chi2[replica, part]` and its `gradient[replica, part, feature]` at `features[replica, feature]`.

    The parts are training and validation.
    """

    features: Any
    chi2: Any
    gradient: Any


class Replicas(NamedTuple):
    """`number` counts replicas from 1, in the order of the rows, and `fit` says to which central data each belongs.

    `stretch` is the number of epochs to its next anchor, and 0 before its first. `rounds` counts the anchors tried.
    `history[replica, stage, (epoch, training, validation)]` is the exact chi2 at the last anchor in each hundred
    epochs, or NaN where there was none.
    """

    state: State
    anchor: Anchor
    number: Any
    fit: Any
    exponents: Any
    stretch: Any
    in_batch: Any
    rounds: Any
    history: Any


_NAMES = (*State._fields, *Anchor._fields, *Replicas._fields[2:])


def rows_of(arrays: Any, rows: Any) -> Any:
    """Some replicas of an array, or of a `State`, an `Anchor` or `Replicas`."""
    return (
        type(arrays)(*(rows_of(part, rows) for part in arrays)) if isinstance(arrays, tuple) else arrays[rows]
    )


def put_rows(arrays: Any, rows: Any, values: Any) -> None:
    """The inverse of `rows_of`, in place."""
    if isinstance(arrays, tuple):
        for part, value in zip(arrays, values, strict=True):
            put_rows(part, rows, value)
    else:
        arrays[rows] = values


def joined(parts: Sequence[Any]) -> Any:
    """The replicas of all `parts`, one after another."""
    if isinstance(parts[0], tuple):
        return type(parts[0])(*map(joined, zip(*parts, strict=True)))
    return np.concatenate(parts)


def save_checkpoint(path: Path, replicas: Replicas, seconds: float) -> None:
    """Store where training stands, and how long it has taken."""
    arrays = dict(zip(_NAMES, (*replicas.state, *replicas.anchor, *replicas[2:]), strict=True))
    save_arrays(path, {**arrays, "seconds": np.array(seconds)})


def load_checkpoint(path: Path) -> tuple[Replicas, float] | None:
    """What `save_checkpoint` stored, or None if that is missing or damaged."""
    if (arrays := load_arrays(path)) is None or not {*_NAMES, "seconds"} <= set(arrays):
        return None
    state, anchor = ([arrays[name] for name in part._fields] for part in (State, Anchor))
    rest = (arrays[name] for name in Replicas._fields[2:])
    return Replicas(State(*state), Anchor(*anchor), *rest), float(arrays["seconds"])
