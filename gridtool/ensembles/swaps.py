"""The subset of a given size with the least sum of `kernel[i, j]` over its pairs, by simulated annealing."""

import numpy as np

from gridtool.common.arrays import Floats, Ints

_HOT, _COLD = 0.15, 0.003
"""The first and last temperatures, in units of the kernel's typical diagonal entry."""


def best_subset(kernel: Floats, size: int, steps: int, rng: np.random.Generator) -> Ints:
    """The sorted indices of the best subset found in about `steps` swaps.

    Each step takes one member out, and draws its successor from the Boltzmann distribution over all that are
    free, as the least cost after Gumbel noise. `cost[j]`, half of what adding j adds to the sum, changes by two
    rows of the kernel in a swap: no step starts from scratch.
    """
    chosen, own = rng.permutation(len(kernel))[:size], kernel.diagonal() / 2
    cost, taken = own + kernel[chosen].sum(axis=0), np.zeros(len(kernel))
    taken[chosen] = np.inf
    best, least = chosen.copy(), np.inf
    for temperature in 2 * np.median(own) * np.geomspace(_HOT, _COLD, 1 + steps // size):
        waits = rng.standard_exponential((size, len(kernel)), dtype=np.float32)
        for place, noise in enumerate(float(temperature) * np.log(waits + 1e-30)):
            cost -= kernel[chosen[place]]
            taken[chosen[place]] = 0
            chosen[place] = successor = (cost + taken + noise).argmin()
            cost += kernel[successor]
            taken[successor] = np.inf
        if (total := (cost - own)[chosen].sum()) < least:
            best, least = chosen.copy(), total
    return np.sort(best)
