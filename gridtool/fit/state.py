"""All that changes as replicas train, as arrays whose first axis is the replica. A checkpoint holds just this."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np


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
    """Row k is replica k + 1.

    `stretch` is the number of epochs to its next anchor, and 0 before its first. `rounds` counts the anchors tried.
    `history[replica, stage, (epoch, training, validation)]` is the exact chi2 at the last anchor in each hundred
    epochs, or NaN where there was none.
    """

    state: State
    anchor: Anchor
    exponents: Any
    stretch: Any
    in_batch: Any
    rounds: Any
    history: Any

    def arrays(self) -> dict[str, np.ndarray]:
        """Every array by name."""
        return dict(zip(_NAMES, (*self.state, *self.anchor, *self[2:]), strict=True))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Replicas":
        """The inverse of `arrays`."""
        state, anchor = ([arrays[name] for name in part._fields] for part in (State, Anchor))
        return cls(State(*state), Anchor(*anchor), *(arrays[name] for name in cls._fields[2:]))


_NAMES = (*State._fields, *Anchor._fields, *Replicas._fields[2:])
