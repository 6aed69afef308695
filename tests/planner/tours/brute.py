"""Tours by trying every order, and small random instances to try them on."""

import math
from itertools import pairwise

import numpy as np

SHAPES = ("plane", "clusters", "stacked", "asymmetric", "barred")


def instance(shape, size, seed):
    """Return distances, prizes and a limit. Only `barred` breaks the triangle inequality."""
    rng = np.random.default_rng(seed)
    points = rng.random((size, 2))
    if shape in ("clusters", "stacked"):
        points = points[rng.integers(min(3, size), size=size)] + 0.05 * points * (
            shape == "clusters"
        )
    table = np.linalg.norm(points[:, None] - points, axis=2)
    if shape in ("asymmetric", "barred"):
        table *= rng.uniform(1, 2.5, table.shape)
    if shape == "asymmetric":
        for k in range(size):
            table = np.minimum(table, table[:, [k]] + table[k])
    if shape == "barred":
        table[rng.random(table.shape) < 0.4] = np.inf
    return table, rng.exponential(size=size), rng.uniform(0.2, 2.5)


def length(table, tour, closed):
    way = [*tour, 0] if closed and len(tour) > 1 else tour
    return sum(table[a][b] for a, b in pairwise(way))


def richest(table, prizes, limit, closed):
    """Return the most prize of any tour, the start's own left out."""

    def onward(here, spent, left):
        home = table[here][0] if closed and here else 0.0
        best = 0.0 if spent + home <= limit else -math.inf
        for stop in left:
            if (further := spent + table[here][stop]) <= limit:
                best = max(best, prizes[stop] + onward(stop, further, left - {stop}))
        return best

    return onward(0, 0.0, frozenset(range(1, len(prizes))))
