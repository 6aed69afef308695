"""The highest of many independent values, from each one's ramp E(value − λ)⁺ on a grid of λ."""

import numpy as np
from scipy.special import betainc, ndtr

from planner.stated.chains import Floats, chain_for
from runtime.node.rule import MAX_READINGS
from runtime.priors import Dirichlet, Discrete, Normal, Prior, States, extent
from runtime.spec import Node

DIRICHLET_DRAWS = 4096


def exceedance(ramps: Floats, levels: Floats) -> Floats:
    """Return `[node, interval]`: the chance of lying above each interval of the grid."""
    return np.clip(-np.diff(ramps, axis=1) / np.diff(levels), 0.0, 1.0)


def fewer_than(chances: Floats, top: int) -> Floats:
    """Return `[k, interval]`: the chance that exactly k nodes lie above, for k below `top`."""
    if top == 1:
        return np.asarray(np.prod(1 - chances, axis=0, keepdims=True))
    counts = np.zeros((top, chances.shape[1]))
    counts[0] = 1.0
    for chance in chances[chances[:, 0] > 0]:
        counts = joined(counts, chance)
    return counts


def joined(counts: Floats, chance: Floats) -> Floats:
    """Return what `fewer_than` gives with one more node, which lies above by this chance."""
    moved = counts * chance
    counts = counts - moved
    counts[1:] += moved[:-1]
    return counts


def mean_of_top(ramps: Floats, levels: Floats, top: int) -> float:
    """Return the expected mean of the `top` highest values. The grid can only overstate it."""
    missing = np.arange(top, 0, -1) @ fewer_than(exceedance(ramps, levels), top)
    return float(levels[0] + ((top - missing) @ np.diff(levels) + ramps[:, -1].sum()) / top)


def contributions(added: Floats, field: Floats, levels: Floats, top: int) -> Floats:
    """Return the mean of `added[node, λ]` when λ is the `top`-th best of the *other* nodes.

    `field` holds every node's ramp. Leaving a node out is exact for `top` 1, and close above it.
    """
    chances = exceedance(field, levels) * (1 - 1e-9)
    below = fewer_than(chances, top).sum(axis=0) / (1 - chances) ** (1 / top)
    weights = np.diff(np.minimum(below, 1.0), axis=1, prepend=0.0, append=1.0)
    prizes: Floats = np.maximum(0.0, (added * weights).sum(axis=1))
    return prizes


def atoms(prior: Discrete | States) -> tuple[Floats, Floats]:
    """Return the true values that a prior can take, and their chances."""
    chain = chain_for(Node("arm", prior, cost=(0.0,), max_readings=MAX_READINGS), 1)
    reach, fans = np.eye(1, len(chain.reward))[0], np.diff(chain.first)
    for u in np.flatnonzero(fans):
        edges = slice(chain.first[u], chain.first[u + 1])
        np.add.at(reach, chain.child[edges], reach[u] * chain.chance[edges])
    return chain.reward[fans == 0], reach[fans == 0]


def true_ramp(prior: Prior, levels: Floats) -> Floats:
    """Return E(true value − λ)⁺: sampled for a Dirichlet prior of over two values, else exact."""
    low, high = extent(prior, 1.0)
    if low == high:
        return np.maximum(0.0, low - levels)
    ramp: Floats
    match prior:
        case Normal():
            t = (prior.mean - levels) / prior.sd
            ramp = prior.sd * (t * ndtr(t) + np.exp(-t * t / 2) / np.sqrt(2 * np.pi))
            return ramp
        case Dirichlet() if len(prior.values) == 2:
            b, a = prior.counts if prior.values[1] == high else prior.counts[::-1]
            t = (levels - low) / (high - low)
            rest = 1 - np.clip(t, 0.0, 1.0)
            ramp = (high - low) * (a / (a + b) * betainc(b, a + 1, rest) - t * betainc(b, a, rest))
            return ramp
        case Dirichlet():
            values = (
                np.random.default_rng(0).dirichlet(prior.counts, DIRICHLET_DRAWS) @ prior.values
            )
            values = prior.mean + (values - values.mean()) * prior.sd / max(values.std(), 1e-300)
            chances = np.full(DIRICHLET_DRAWS, 1 / DIRICHLET_DRAWS)
        case _:
            assert isinstance(prior, Discrete | States)
            values, chances = atoms(prior)
    order = np.argsort(-values)
    above = np.searchsorted(-values[order], -levels)
    mass, moment = (np.append(0.0, np.cumsum(x[order])) for x in (chances, chances * values))
    return np.asarray(moment[above] - levels * mass[above])
