"""The ratio index of Goel, Khanna and Null: the highest λ at which Q(λ, u) is still positive."""

import numpy as np

from planner.stated.chains import Chain, Floats, chain_for, counts_to, learning_depth
from planner.stated.kernels import look_ahead
from runtime.spec import Node

DEPTH = 64
LATTICE_STEP = 0.2
THRESHOLDS = 64
POINTS = 32
COUNTS = counts_to(DEPTH)
LAYER_OF = np.searchsorted(COUNTS, np.arange(DEPTH), side="right") - 1


def playing_indices(chain: Chain, capacity: float) -> Floats:
    """Return each state's highest λ at which reading on earns more than it is charged, or 0.

    Choosing costs λ and a unit of energy λ / `capacity`. Dividing through by λ makes the second
    charge the same for every λ, so that one pass serves them all.
    """
    top = float(chain.reward.max())
    if top <= 0 or capacity <= 0:
        return np.zeros(len(chain.reward))
    lowest = max(float(chain.reward.min()), 1e-3 * top)
    thresholds = np.linspace(lowest, top, THRESHOLDS)
    choosing = np.maximum(0.0, chain.reward[:, None] / thresholds - 1)
    charges, afford = (chain.due - chain.paid) / capacity, np.ones(len(choosing) + 1, np.int64)
    advantage = look_ahead(chain, choosing.copy(), -charges, afford, np.zeros((0, 0)), True)
    playing = (advantage + choosing) * thresholds
    last = np.clip(np.count_nonzero(playing > 0, axis=1) - 1, 0, THRESHOLDS - 2)
    above, below = np.take_along_axis(playing, np.stack([last, last + 1], axis=1), axis=1).T
    share = np.maximum(above, 0.0) / np.maximum(above - below, 1e-300)
    return np.where(above > 0, thresholds[last] + share * (thresholds[1] - thresholds[0]), 0.0)


def bonus_table(arm: Node, depth: int, capacity: float) -> tuple[float, float, Floats]:
    """Return a range of estimates, and the index less the estimate by `[layer, point]` in it."""
    chain = chain_for(arm, learning_depth(arm, min(depth, DEPTH)), LATTICE_STEP)
    bonus = np.maximum(0.0, playing_indices(chain, capacity) - chain.reward)
    low, high = float(chain.reward.min()), float(chain.reward.max()) + 1e-9
    table = np.zeros((len(COUNTS), POINTS))
    for layer in range(chain.layer[-1]):
        states = np.flatnonzero(chain.layer == layer)
        states = states[np.argsort(chain.reward[states])]
        table[layer] = np.interp(
            np.linspace(low, high, POINTS), chain.reward[states], bonus[states]
        )
    return low, high, table
