"""Proven limits on the prize of any tour, for costs that obey the triangle inequality.

Two arguments are used. Each stop needs a way in and a way out, so it costs at least half of its
two shortest links. And around each cluster lies a *moat*, half as wide as the gap to the next
cluster, which a tour must cross twice to visit the cluster, or once if it ends there.
"""

import numpy as np

from planner.tours.knapsack import fractional_bound
from planner.tours.space import Floats, Placed, Space, dense

MAX_MOATED = 400
# Every price of length gives a bound. These are tried, as multiples of the prize per limit.
PRICES = np.append(0.0, np.geomspace(1e-3, 1.0, 96))


def tour_bound(space: Space, prizes: Floats, limit: float) -> float:
    """Bound tours of three or more places. `prizes[0]` is 0, and the rest are positive."""
    bound = _link_bound(space, prizes, limit)
    order = np.argsort(-prizes[1:], kind="stable") + 1
    count = min(len(order), MAX_MOATED)
    # Poor stops narrow the moats of rich ones, so it can pay to count them as free.
    while limit and count and (free := float(prizes[order[count:]].sum())) < bound:
        places = np.append(0, order[:count])
        bound = min(bound, free + _moat_bound(space.among(places), prizes[places], limit))
        count = count * 3 // 4
    return bound * (1 + 1e-12)


def _both_ways(space: Space) -> Floats:
    """Return the lesser cost between each two places. The start is reached as it is left."""
    table = dense(space)
    if not space.closed:
        table[:, 0] = table[0]
    return np.minimum(table, table.T)


def _link_bound(space: Space, prizes: Floats, limit: float) -> float:
    if isinstance(space, Placed) and len(space) > MAX_MOATED:
        from scipy.spatial import KDTree

        links = KDTree(space.points).query(space.points[1:], 3)[0][:, 1:] * space.per_metre
    else:
        links = np.partition(_both_ways(space)[1:], (0, 1, 2), axis=1)[:, 1:3]
    # An open tour's last stop has no way out, and a lone stop uses one link twice.
    spared = 0.0 if space.closed else links[:, 1].max() / 2
    return max(fractional_bound(prizes[1:], links.mean(axis=1), limit + spared), prizes.max())


def _moat_bound(space: Space, prizes: Floats, limit: float) -> float:
    """Find the best prize less priced moats, merging clusters from the closest up.

    `through[c]` is the most that cluster `c` offers a tour that passes through, and `ending[c]` one
    that ends there. For the start's cluster, 0, they are for tours that end outside and inside it.
    """
    prices = PRICES * prizes.sum() / limit
    through = np.repeat(prizes[:, None], len(prices), axis=1)
    ending = through.copy()
    if space.closed:
        through[0] = -np.inf
    cluster, radius = np.arange(len(prizes)), np.zeros(len(prizes))
    best = np.zeros(len(prices))
    for gap, i, j in _spanning_tree(_both_ways(space)):
        a, b = sorted((cluster[i], cluster[j]))
        moat_a, moat_b = prices * (gap / 2 - radius[a]), prices * (gap / 2 - radius[b])
        through_b, ending_b = np.maximum(through[b] - 2 * moat_b, 0), ending[b] - moat_b
        if a:
            through_a, ending_a = np.maximum(through[a] - 2 * moat_a, 0), ending[a] - moat_a
        else:
            through_a, ending_a = through[a] - moat_a, ending[a] - 2 * moat_a
        through[a] = through_a + through_b
        ending[a] = np.maximum(ending_a + through_b, through_a + ending_b)
        best = np.maximum(best, ending[0])
        cluster[cluster == b], radius[a] = a, gap / 2
    return float((best + prices * limit).min())


def _spanning_tree(table: Floats) -> list[tuple[float, int, int]]:
    """Return the links of Prim's tree, shortest first."""
    gaps, nearest = table[0].copy(), np.zeros(len(table), dtype=np.intp)
    outside = np.arange(len(table)) > 0
    links = []
    for _ in range(len(table) - 1):
        place = int(np.where(outside, gaps, np.inf).argmin())
        links.append((float(gaps[place]), int(nearest[place]), place))
        outside[place] = False
        nearest[table[place] < gaps] = place
        np.minimum(gaps, table[place], out=gaps)
    return sorted(links)
