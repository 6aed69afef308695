"""A tour as a linked chain that compiled code can change, and change back, in local time.

The chain runs from place 0 to an extra last place, the *end*, which lies each stop's way home from
it. So open and closed tours are alike. The end links back to 0, and that link is never cut. Ranks
rise along the chain, which tells in one step whether a stop lies between two others.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.compiled import inner
from planner.tours.space import Floats

NONE = -1
UNLISTED = -2
NEIGHBOURS = 18
LAST_RANK = 1 << 61

_LINK = [("next", "i8"), ("previous", "i8"), ("rank", "i8"), ("leg", "f8")]
PLACE = np.dtype(
    [
        *_LINK,
        *((f"old_{name}", kind) for name, kind in _LINK),
        # Two stacks are threaded through the places: those to undo, and those to look at.
        ("next_changed", "i8"),
        ("next_pending", "i8"),
        ("pinned_in", "i8"),
        *((name, "f8") for name in ("prize", "home", "x", "y", "z")),
        ("near", "i8", NEIGHBOURS),
        ("gaps", "f8", NEIGHBOURS),
    ],
    align=True,
)
_COUNTS = ("end", "size", "old_size", "changed", "pending", "trial", "work", "best_size")
_SUMS = ("length", "prize", "old_length", "old_prize", "best_length", "best_prize")
_TERMS = ("limit", "price", "least_price", "most_price", "give", "tiny", "no_way")
STATE = np.dtype(
    [
        *((name, "i8") for name in _COUNTS),
        *((name, "f8") for name in (*_SUMS, *_TERMS, "radius", "per_metre")),
        ("random", "u8"),
        ("symmetric", "?"),
    ],
    align=True,
)


class Chain(NamedTuple):
    """An empty `table` means that distances come from positions. `state` is one `STATE` record."""

    table: Floats
    places: NDArray[Any]
    state: Any


@inner
def distance(chain: Chain, origin: int, target: int) -> float:
    table, places, state = chain
    cost: float
    if origin == state.end or target == state.end:
        cost = places[origin + target - state.end].home
    elif len(table):
        cost = table[origin, target]
    else:
        a, b = places[origin], places[target]
        cost = np.sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2 + (a.z - b.z) ** 2)
        if state.radius:
            cost = 2 * state.radius * np.arcsin(min(1.0, cost / (2 * state.radius)))
        cost *= state.per_metre
    no_way: float = state.no_way
    return cost if cost < no_way else no_way


@inner
def uniform(state: Any) -> float:
    """Draw from [0, 1) with Knuth's 64-bit linear congruential generator."""
    state.random = state.random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(state.random >> np.uint64(11)) / (1 << 53)


@inner
def revisit(chain: Chain, stop: int) -> None:
    """Have the local search look at `stop` again."""
    place = chain.places[stop]
    if place.next_pending == UNLISTED:
        place.next_pending, chain.state.pending = chain.state.pending, stop


@inner
def _remember(chain: Chain, stop: int) -> None:
    place = chain.places[stop]
    if place.next_changed == UNLISTED:
        place.next_changed, chain.state.changed = chain.state.changed, stop
        place.old_next, place.old_previous = place.next, place.previous
        place.old_rank, place.old_leg = place.rank, place.leg


@inner
def _join(chain: Chain, origin: int, target: int) -> None:
    _remember(chain, origin)
    _remember(chain, target)
    place, leg = chain.places[origin], distance(chain, origin, target)
    chain.state.length += leg - place.leg
    place.next, place.leg = target, leg
    chain.places[target].previous = origin
    revisit(chain, origin)
    revisit(chain, target)


@inner
def insert(chain: Chain, stop: int, after: int) -> None:
    _, places, state = chain
    before = places[after].next
    if places[before].rank - places[after].rank < 2:
        _spread_ranks(chain)
    _join(chain, after, stop)
    _join(chain, stop, before)
    places[stop].rank = (places[after].rank + places[before].rank) >> 1
    state.prize += places[stop].prize
    state.size += 1


@inner
def remove(chain: Chain, stop: int) -> None:
    _, places, state = chain
    _remember(chain, stop)
    place = places[stop]
    _join(chain, place.previous, place.next)
    state.length -= place.leg
    state.prize -= place.prize
    state.size -= 1
    place.next, place.previous, place.leg = NONE, NONE, 0.0


@inner
def flip(chain: Chain, a: int, b: int, c: int, d: int) -> None:
    """Swap the links a-b and c-d for b-c and d-a, by reversing the stretch between them."""
    _, places, state = chain
    before, last = (a, d) if places[a].next == b else (b, c)
    if places[before].rank > places[last].rank:
        before, last = last, before
    first, after = places[before].next, places[last].next
    ranks = places[before].rank + places[after].rank
    stop, leg, count = first, places[last].leg, 0
    while stop != after:
        _remember(chain, stop)
        place = places[stop]
        if not state.symmetric and stop != first:
            back = distance(chain, stop, place.previous)
            state.length += back - leg
            leg = back
        place.next, place.previous, place.rank = place.previous, place.next, ranks - place.rank
        place.leg, leg = leg, place.leg
        stop = place.previous
        count += 1
    state.work += count >> 5
    _join(chain, before, last)
    _join(chain, first, after)


@inner
def settle(chain: Chain, keep: bool) -> None:
    """Keep or undo every change since the last call."""
    _, places, state = chain
    while state.changed != NONE:
        place = places[state.changed]
        state.changed, place.next_changed = place.next_changed, UNLISTED
        if not keep:
            place.next, place.previous = place.old_next, place.old_previous
            place.rank, place.leg = place.old_rank, place.old_leg
    if keep:
        state.old_length, state.old_prize, state.old_size = state.length, state.prize, state.size
    else:
        state.length, state.prize, state.size = state.old_length, state.old_prize, state.old_size


@inner
def _spread_ranks(chain: Chain) -> None:
    _, places, state = chain
    stop, step = places[0].next, LAST_RANK // (state.size + 1)
    while stop != state.end:
        _remember(chain, stop)
        places[stop].rank = places[places[stop].previous].rank + step
        stop = places[stop].next
