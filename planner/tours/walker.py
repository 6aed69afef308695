"""One line of search: a chain, and the best tour that it has passed through."""

import numpy as np

from planner.tours.annealing import anneal, extend
from planner.tours.chain import LAST_RANK, NONE, PLACE, STATE, UNLISTED, Chain
from planner.tours.neighbours import NEAREST, list_neighbours, nearest
from planner.tours.space import Floats, Indices, Placed, Space, dense
from runtime.geometry import EARTH_RADIUS_M

# Up to this many places a table is quicker to make than a k-d tree is to import.
MAX_TABLED = 600
# The price of length doubles this many mean legs past the limit.
GIVE_LEGS = 60


class Walker:
    def __init__(self, chain: Chain, closest: Indices) -> None:
        self._chain = chain
        self._closest = closest
        self._state = chain.state
        self._best = np.zeros(len(chain.places), dtype=np.intp)
        self._pool = np.zeros(len(chain.places), dtype=np.intp)

    @classmethod
    def at_start(cls, space: Space, prizes: Floats, limit: float) -> "Walker":
        """Return a walker with an empty tour. `limit` is finite and the top prize is 1."""
        chain = _empty_chain(space, prizes, limit)
        closest = nearest(chain, np.arange(len(space)), NEAREST)
        list_neighbours(chain, closest)
        return cls(chain, closest)

    @property
    def tour(self) -> Indices:
        return self._best[: self._state["best_size"]]

    @property
    def irregular(self) -> bool:
        """Whether costs are asymmetric, or some ways from the start are barred."""
        return not self._state["symmetric"] or bool(np.isinf(self._chain.table[:1, 1:]).any())

    @property
    def score(self) -> tuple[float, float]:
        return float(self._state["best_prize"]), -float(self._state["best_length"])

    def fork(self, seed: int) -> "Walker":
        table, places, state = self._chain
        twin = Walker(Chain(table, places.copy(), np.array([state])[0]), self._closest)
        twin._best[:] = self._best
        twin._state["random"] = seed
        return twin

    def append(self, stops: Indices) -> None:
        extend(self._chain, stops.copy(), True, self._best)

    def offer(self, stops: Indices) -> None:
        """Add each of `stops` that fits, in turn."""
        extend(self._chain, stops.copy(), False, self._best)

    def look_around(self) -> None:
        """Bring the neighbour lists up to date with the tour."""
        list_neighbours(self._chain, self._closest)

    def price_length(self, share: float) -> None:
        """Start the price of length at a share of what the tour earns by it."""
        state = self._state
        state["price"] = max(share * state["prize"] / state["limit"], state["least_price"])

    def anneal(self, steps: int, heat: float) -> None:
        """Search on. `heat` is in mean legs."""
        state = self._state
        legs = state["size"] + 2
        leg = min(max(state["length"], state["tiny"]), state["limit"]) / legs
        state["give"] = max(leg * min(GIVE_LEGS, legs), state["limit"] / len(self._best))
        anneal(self._chain, steps, heat * leg, min(0.01, 2 / legs), self._pool, self._best)


def _empty_chain(space: Space, prizes: Floats, limit: float) -> Chain:
    end = len(space)
    places, state = np.zeros(end + 1, PLACE), np.zeros(1, STATE)[0]
    places["next"] = places["previous"] = state["changed"] = state["pending"] = NONE
    places["next_changed"] = places["next_pending"] = UNLISTED
    places["next"][[0, end]] = places["previous"][[0, end]] = end, 0
    places["rank"][end] = LAST_RANK
    places["prize"][1:end] = prizes[1:]
    places["home"][1:end] = space.between(np.arange(1, end), 0)
    state["end"], state["limit"], state["no_way"] = end, limit, 4 * limit
    state["tiny"], state["price"], state["give"] = 1e-11 * limit, 1 / limit, limit
    state["least_price"], state["most_price"] = 1e-9 / limit, 1e9 / limit
    if not isinstance(space, Placed):
        table = space.costs
    elif end <= MAX_TABLED:
        table = dense(Placed(space.points, space.globe, space.per_metre, closed=True))
    else:
        table = np.zeros((0, 0))
        for axis, values in zip("xyz", space.points.T, strict=False):
            places[axis][:end] = values
        state["radius"], state["per_metre"] = EARTH_RADIUS_M * space.globe, space.per_metre
    state["symmetric"] = _is_symmetric(table)
    return Chain(np.require(table, np.float64, ["C", "W"]), places, state)


def _is_symmetric(table: Floats, block: int = 128) -> bool:
    """Compare in blocks, which stay in the cache. Rounding errors do not count."""
    for k in range(0, len(table), block):
        rows, columns = table[k : k + block, k:], table[k:, k : k + block].T
        if not (np.array_equal(rows, columns) or np.allclose(rows, columns, rtol=1e-14, atol=0)):
            return False
    return True
