"""A chain for a Dirichlet prior whose beliefs are too many to list.

A band sees only the count and the sum of a visit's readings, so the chain keeps no more: its states
are estimates on a lattice. The readings so far are taken to be the likeliest ones with that sum.
Each step keeps the estimate's mean and variance, and roughly its skew.
"""

import math
from functools import lru_cache
from itertools import pairwise

import numpy as np

from planner.stated.chains import Chain, Floats, Layer, counts_to, join, lattice_width, leaves
from runtime.priors import Dirichlet, extent
from runtime.spec import Node

BINS = 16
# A longer step takes the shape of this many readings' sum.
SHAPED = 3
RARE = 1e-7
_TILTS = np.sinh(np.linspace(-6.0, 6.0, 49))


@lru_cache(maxsize=256)
def summed_chain(arm: Node, depth: int, step: float, floor: float) -> Chain:
    """Like `chain_for`, for a Dirichlet prior with some spread."""
    prior = arm.prior
    assert isinstance(prior, Dirichlet)
    width = lattice_width(prior.sd * math.sqrt(depth / (prior.weight + depth)), step)
    reward, reach, layers = np.array([prior.mean]), np.ones(1), []
    for count, following in pairwise(counts_to(depth)):
        jumps, chances, variance = _jumps(prior, reward, count, following - count)
        low, moves = _moves(reward / width, jumps / width, chances, variance / width**2)
        doubt = np.sqrt(variance * (prior.weight + following) / (following - count))
        moves[(reward < min(floor, reward[-1]) - 4 * doubt - 2 * width) & (reach < reach.max())] = 0
        moves[reach[:, None] * moves < RARE] = 0.0
        moves /= np.maximum(moves.sum(axis=1, keepdims=True), 1e-300)
        kept = np.flatnonzero(moves.any(axis=0))
        moves = moves[:, kept[0] : kept[-1] + 1]
        source, child = np.nonzero(moves)
        fan = np.bincount(source, minlength=len(reward))
        layers.append(Layer(count, reward, fan, child, moves[source, child]))
        reward, reach = width * (low + np.arange(kept[0], kept[-1] + 1)), reach @ moves
    return join(arm, [*layers, leaves(depth, reward)], width)


def _jumps(
    prior: Dirichlet, reward: Floats, count: int, more: int
) -> tuple[Floats, Floats, Floats]:
    """Return `[state, k]` moves of the estimate over `more` readings, their odds and variance."""
    values, known = np.array(prior.values), prior.weight + count
    tilted, means, binning = _tables(prior)
    seen = (known * reward - prior.weight * prior.mean) / max(count, 1)
    place = np.interp(seen, means, np.arange(len(means)))
    row = np.minimum(place.astype(int), len(means) - 2)
    shares = tilted[row] + (place - row)[:, None] * (tilted[row + 1] - tilted[row])
    odds = (np.array(prior.counts) + count * shares) / known
    noise = np.maximum(odds @ values**2 - (odds @ values) ** 2, 0.0)
    variance = noise * more / ((known + 1) * (known + more))
    summed = min(more, SHAPED)
    size = summed * BINS + 1
    chances = np.maximum(np.fft.irfft(np.fft.rfft(odds @ binning, size) ** summed, size), 0.0)
    jumps = np.arange(size) - (chances @ np.arange(size))[:, None]
    stretch = np.sqrt(variance / np.maximum((chances * jumps**2).sum(axis=1), 1e-12))
    return jumps * stretch[:, None], chances, variance


def _moves(sources: Floats, jumps: Floats, chances: Floats, variance: Floats) -> tuple[int, Floats]:
    """Return the lowest lattice point, and `[source, point]`: the chance of each move.

    Splitting a jump between two points adds variance, so a share of the mass stays put instead.
    """
    targets = sources[:, None] + np.pad(jumps, ((0, 0), (0, 1)))
    below = np.floor(targets).astype(int)
    part = targets - below
    added = part * (1 - part)
    blur = (chances * added[:, :-1]).sum(axis=1)
    stays = np.clip(blur / np.maximum(variance + blur - added[:, -1], 1e-300), 0.0, 1.0)
    stays[added[:, -1] > 1e-9] = 0.0
    chances = np.column_stack([chances * (1 - stays[:, None]), stays])
    low, size = int(below.min()), int(np.ptp(below)) + 2
    cells = (below - low + size * np.arange(len(sources))[:, None]).ravel()
    moves = np.zeros(len(sources) * size)
    np.add.at(moves, cells, (chances * (1 - part)).ravel())
    np.add.at(moves, cells + 1, (chances * part).ravel())
    return low, moves.reshape(-1, size)


@lru_cache(maxsize=16)
def _tables(prior: Dirichlet) -> tuple[Floats, Floats, Floats]:
    """Return the prior tilted to a rising range of means, those means, and `[value, bin]`."""
    (low, high), values = extent(prior), np.array(prior.values)
    place = (values - low) / (high - low)
    tilted = np.array(prior.counts) * np.exp(np.outer(_TILTS, place - 0.5))
    tilted /= tilted.sum(axis=1, keepdims=True)
    binning = np.maximum(0.0, 1 - np.abs(BINS * place[:, None] - np.arange(BINS + 1)))
    return tilted, tilted @ values, binning
