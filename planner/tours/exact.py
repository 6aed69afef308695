"""The best tour of a few stops, by Held and Karp's program over subsets."""

import numpy as np

from planner.compiled import compiled
from planner.tours.space import Floats


def exact_tour(table: Floats, prizes: Floats, limit: float) -> list[int]:
    """Return the stops of the tour with the most prize, and of those the shortest.

    `table[i, 0]` is the way home. The table need not obey the triangle inequality.
    """
    count = len(table) - 1
    if not count:
        return []
    paths = np.full((1 << count, count), np.inf)
    paths[1 << np.arange(count), np.arange(count)] = table[0, 1:]
    tours = np.zeros(1 << count)
    _extend_paths(np.array(table), min(float(limit), np.finfo(float).max), paths, tours)
    gains = np.zeros(1)
    for prize in prizes[1:]:
        gains = np.concatenate([gains, gains + prize])
    gains[(tours > limit) | np.isinf(tours)] = -np.inf
    richest = np.flatnonzero(gains == gains.max())
    subset = int(richest[tours[richest].argmin()])
    stops = [0]
    while subset:
        last = int((paths[subset] + table[1:, stops[-1]]).argmin())
        stops.append(last + 1)
        subset ^= 1 << last
    return stops[:0:-1]


@compiled
def _extend_paths(table: Floats, limit: float, paths: Floats, tours: Floats) -> None:
    """Fill `paths[subset, last]` and `tours[subset]` with least costs, as far as the limit."""
    count = paths.shape[1]
    for subset in range(1, len(paths)):
        tours[subset] = np.inf
        for last in range(count):
            so_far = paths[subset, last]
            if so_far > limit:
                continue
            if so_far + table[last + 1, 0] < tours[subset]:
                tours[subset] = so_far + table[last + 1, 0]
            for stop in range(count):
                grown, cost = subset | 1 << stop, so_far + table[last + 1, stop + 1]
                if grown != subset and cost < paths[grown, stop]:
                    paths[grown, stop] = cost
