"""The subset of a given size with the least sum of `kernel[i, j]` over its pairs, by tabu search."""

import numpy as np

from gridtool.common.arrays import Floats, Ints

_CANDIDATES = 48
"""How many of the most promising members on each side are tried against each other in a step."""


def _lowest(values: Floats, count: int) -> Ints:
    return np.argpartition(values, count - 1)[:count]


def best_subset(kernel: Floats, size: int, steps: int, rng: np.random.Generator) -> Ints:
    """The sorted indices of the best subset found in `steps` swaps.

    Each step makes the best swap, even if uphill, and bars both members from moving again for a few steps.
    With `pull[i]` the sum of `kernel[i, j]` over the subset, swapping i for j changes the total by
    K_ii - 2 pull_i + K_jj + 2 pull_j - 2 K_ij, and `pull` by two rows of the kernel: no step starts from scratch.
    """
    order = rng.permutation(len(kernel))
    inside, outside = order[:size], order[size:]
    if not len(outside):
        return np.sort(inside)
    pull, own = kernel[inside].sum(axis=0), kernel.diagonal() / 2
    total = least = 0.0
    best, free_at = inside.copy(), np.zeros(len(kernel), int)
    longest = (min(1 + len(inside) // 4, 6), min(1 + len(outside) // 4, 40))
    for step, (stay_in, stay_out) in enumerate(rng.integers(1, np.add(longest, 1), (steps, 2))):
        leaving = np.where(free_at[inside] > step, np.inf, own[inside] - pull[inside])
        joining = np.where(free_at[outside] > step, np.inf, own[outside] + pull[outside])
        rows, columns = (_lowest(cost, min(_CANDIDATES, len(cost))) for cost in (leaving, joining))
        changes = leaving[rows, None] + joining[columns] - kernel[inside[rows, None], outside[columns]]
        row, column = divmod(int(changes.argmin()), len(columns))
        old, new = inside[rows[row]], outside[columns[column]]
        inside[rows[row]], outside[columns[column]] = new, old
        free_at[new], free_at[old] = step + stay_in, step + stay_out
        pull += kernel[new] - kernel[old]
        total += changes[row, column]
        if total < least:
            least, best = total, inside.copy()
    return np.sort(best)
