"""The few places that the local search considers next to each place.

Nearness alone is blind in two ways: a sparse tour passes none of a place's nearest, and inside a
cluster nothing looks out. So each list also holds the nearest stops of the present tour, and the
nearest ends of its longest legs.
"""

import numpy as np

from planner.compiled import inner, unmanaged
from planner.tours.chain import NEIGHBOURS, NONE, Chain, distance
from planner.tours.space import Floats, Indices

NEAREST, ON_TOUR, ON_LONG_LEGS = 9, 5, 3
assert NEAREST + ON_TOUR + ON_LONG_LEGS < NEIGHBOURS


def nearest(chain: Chain, among: Indices, count: int) -> Indices:
    """Return for each place the `count` nearest of `among`, padded with `NONE`."""
    places = chain.places[:-1]
    if len(chain.table):
        found = np.full((len(places), count), NONE)
        _scan_table(chain, among, found, np.full(found.shape, np.inf))
        return found
    from scipy.spatial import KDTree

    points = np.stack([places["x"], places["y"], places["z"]], axis=1)
    picks = KDTree(points[among]).query(points, count + 1)[1]
    others: Indices = np.append(among, NONE)[picks]
    itself = others[:, :-1] == np.arange(len(places))[:, None]
    return np.where(itself, others[:, -1:], others[:, :-1])


def list_neighbours(chain: Chain, closest: Indices) -> None:
    """Fill each place's list from `closest` and the present tour."""
    places = chain.places[:-1]
    tour = np.flatnonzero(places["next"] != NONE)
    longest = tour[np.argsort(-places["leg"][tour], kind="stable")[: 4 + len(tour) // 16]]
    ends = np.setdiff1d(np.append(longest, places["next"][longest]), [len(places)])
    lists = [closest, nearest(chain, tour, ON_TOUR), nearest(chain, ends, ON_LONG_LEGS)]
    _merge(chain, np.hstack([*lists, np.full((len(places), 1), len(places))]))


@inner
def _gap(chain: Chain, a: int, b: int) -> float:
    there = distance(chain, a, b)
    return there if chain.state.symmetric else min(there, distance(chain, b, a))


@unmanaged
def _scan_table(chain: Chain, among: Indices, found: Indices, gaps: Floats) -> None:
    table, symmetric = chain.table, chain.state.symmetric
    for place in range(len(found)):
        worst = np.inf
        for other in among:
            gap = table[place, other]
            if not symmetric and table[other, place] < gap:
                gap = table[other, place]
            if gap < worst and other != place:
                k = found.shape[1] - 1
                while k and gaps[place, k - 1] > gap:
                    found[place, k], gaps[place, k] = found[place, k - 1], gaps[place, k - 1]
                    k -= 1
                found[place, k], gaps[place, k] = other, gap
                worst = gaps[place, -1]


@unmanaged
def _merge(chain: Chain, lists: Indices) -> None:
    """Sort each row into its place, without repeats. The place itself pads, at no finite gap."""
    for index in range(len(chain.places)):
        place = chain.places[index]
        for k in range(NEIGHBOURS):
            place.near[k], place.gaps[k] = index, np.inf
        count = 0
        for column in range(lists.shape[1]):
            other = lists[index % len(lists), column]
            fresh = other != NONE and other != index
            for k in range(count):
                fresh &= place.near[k] != other
            if fresh:
                gap, k = _gap(chain, index, other), count
                while k and place.gaps[k - 1] > gap:
                    place.near[k], place.gaps[k] = place.near[k - 1], place.gaps[k - 1]
                    k -= 1
                place.near[k], place.gaps[k] = other, gap
                count += 1
