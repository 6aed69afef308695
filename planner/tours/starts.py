"""First tours that differ in where they go, since local search seldom crosses the map."""

import numpy as np

from planner.tours.space import Floats, Indices, Space
from planner.tours.walker import Walker


def fill_region(
    walker: Walker, space: Space, prizes: Floats, limit: float, rng: np.random.Generator
) -> None:
    """Grow a tour around one or two random stops, by prize and nearness in a random mix."""
    stops = np.flatnonzero(prizes > 0)
    solo = space.between(0, stops) + space.between(stops, 0)
    anchors = np.argsort(
        np.where(solo <= limit, rng.exponential(size=len(stops)) / prizes[stops], np.inf)
    )[: rng.integers(1, 3)]
    far = np.minimum(space.between(stops[anchors, None], stops).min(axis=0), limit)
    far += np.quantile(far, rng.random() ** 2) + 1e-9 * limit
    rank = far / prizes[stops] * rng.lognormal(0, 0.2, len(stops))
    rank[anchors] = 0
    order, offered = stops[np.argsort(rank)], 0
    # Once the tour is full, each further offer costs a scan of it and is turned down.
    while offered < min(len(order), 64 + 1.5 * len(walker.tour)):
        batch = order[offered : offered + 64 + offered // 4]
        walker.offer(batch)
        offered += len(batch)


def greedy_walk(space: Space, prizes: Floats, limit: float, rng: np.random.Generator) -> Indices:
    """Step to good neighbours while the limit lasts, and cut the walk where it can get home.

    Insertion cannot grow a tour where most ways are barred or one-way, but this can.
    """
    places = np.arange(len(space))
    home = space.between(places, 0)
    appeal = (np.maximum(prizes, 0) + 0.1) * rng.lognormal(0, 0.3, len(space))
    path, spent, kept = [0], 0.0, 1
    while True:
        appeal[path[-1]] = 0
        legs = space.between(path[-1], places)
        open_ = np.flatnonzero((appeal > 0) & (spent + legs <= limit))
        if not len(open_):
            return np.array(path[1:kept], dtype=np.intp)
        path.append(int(open_[(legs[open_] / appeal[open_]).argmin()]))
        spent += legs[path[-1]]
        if spent + home[path[-1]] <= limit:
            kept = len(path)
