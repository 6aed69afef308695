"""The chance that a node is truly among the best, from fixed draws, so that answers repeat."""

from statistics import NormalDist

import numpy as np
from numpy.typing import DTypeLike, NDArray

DRAWS = 512
NINETY_PERCENT = NormalDist().inv_cdf(0.95)
Floats = NDArray[np.float64]


def standard_draws(rows: int, dtype: DTypeLike = np.float64) -> Floats:
    """Return `[row, DRAWS]` independent standard normal draws, each row evenly stratified."""
    strata = np.array([NormalDist().inv_cdf((k + 0.5) / DRAWS) for k in range(DRAWS)], dtype)
    draws = np.tile(strata, (rows, 1))
    return np.random.default_rng(0).permuted(draws, axis=1, out=draws)


def entry_level(scores: Floats, top: int) -> Floats:
    """Return the `top`-th highest score of each draw, from `[node, draw]`."""
    level: Floats = scores.max(axis=0) if top == 1 else np.partition(scores, -top, axis=0)[-top]
    return level


def chance_of_top(scores: Floats, level: Floats) -> float:
    """Return the share of draws in which one node's scores reach the entry level."""
    return round(int(np.count_nonzero(scores >= level)) / len(level), 2)
