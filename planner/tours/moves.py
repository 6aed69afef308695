"""Local search on a chain: add, drop and swap stops, and exchange two or three links.

The limit is soft here. A tour is worth its prize less a charge for its length, whose rate is
`state.price` at the limit and doubles `state.give` beyond it. So a change in one corner of a long
tour can be judged without finding something to give up in another.
"""

from typing import Any

import numpy as np

from planner.compiled import inner
from planner.tours.chain import (
    NEIGHBOURS,
    NONE,
    UNLISTED,
    Chain,
    distance,
    flip,
    insert,
    remove,
    revisit,
)

LEAST_RATE = 0.25
BREADTH = 5


@inner
def charge(state: Any, length: float) -> float:
    excess = length - state.limit
    bent = max(excess, (LEAST_RATE - 1) * state.give)
    units: float = bent + bent * bent / (2 * state.give) + LEAST_RATE * (excess - bent)
    return units * float(state.price)


@inner
def pays(state: Any, prize: float, length: float) -> bool:
    """Say whether a change of prize and length makes the tour worth more."""
    longer = state.length + length + state.tiny
    return prize > charge(state, longer) - charge(state, state.length)


@inner
def detour(chain: Chain, stop: int, after: int) -> float:
    place = chain.places[after]
    leg: float = place.leg
    return distance(chain, after, stop) + distance(chain, stop, place.next) - leg


@inner
def cheapest_slot(chain: Chain, stop: int) -> tuple[int, float]:
    """Return the stop after which `stop` adds least, and how much. Look near it if possible."""
    _, places, state = chain
    best, least, seen = NONE, np.inf, 0
    for k in range(NEIGHBOURS):
        near = places[stop].near[k]
        if places[near].next == NONE:
            continue
        for after in (near, places[near].previous):
            added = np.inf if after == state.end else detour(chain, stop, after)
            if added < least:
                best, least = after, added
        seen += near != state.end
        if seen == BREADTH:
            break
    state.work += 1
    if not seen:
        after = places[state.end].next
        while after != state.end:
            added = detour(chain, stop, after)
            if added < least:
                best, least = after, added
            after = places[after].next
        state.work += state.size >> 4
    return best, least


@inner
def descend(chain: Chain) -> None:
    """Make improving moves until no pending stop offers one."""
    _, places, state = chain
    while state.pending != NONE:
        stop = state.pending
        state.pending, places[stop].next_pending = places[stop].next_pending, UNLISTED
        if places[stop].next == NONE:
            continue
        state.work += 1
        if _exchange_links(chain, stop) or (0 < stop < state.end and _change_stops(chain, stop)):
            revisit(chain, stop)


@inner
def _change_stops(chain: Chain, stop: int) -> bool:
    """Drop `stop`, put an unvisited neighbour beside it, or swap the two."""
    _, places, state = chain
    place = places[stop]
    previous, following = place.previous, place.next
    way_in, way_out = places[previous].leg, place.leg
    free = place.pinned_in != state.trial
    if free and pays(state, -place.prize, distance(chain, previous, following) - way_in - way_out):
        remove(chain, stop)
        return True
    seen = 0
    for k in range(NEIGHBOURS):
        near = place.near[k]
        other = places[near]
        if other.next != NONE:
            continue
        there, back = distance(chain, previous, near), distance(chain, near, following)
        if state.symmetric:
            earlier, later = there + place.gaps[k] - way_in, place.gaps[k] + back - way_out
        else:
            earlier, later = detour(chain, near, previous), detour(chain, near, stop)
        if pays(state, other.prize, min(earlier, later)):
            insert(chain, near, previous if earlier < later else stop)
            return True
        if free and pays(state, other.prize - place.prize, there + back - way_in - way_out):
            remove(chain, stop)
            insert(chain, near, previous)
            return True
        seen += 1
        if seen == BREADTH:
            break
    return False


@inner
def _beside(chain: Chain, stop: int, forward: bool) -> tuple[int, float]:
    """Return the next or previous stop and the link's cost, which is -inf if it cannot be cut."""
    place = chain.places[stop]
    other = place.next if forward else place.previous
    origin = stop if forward else other
    return other, -np.inf if origin == chain.state.end else chain.places[origin].leg


@inner
def _between(chain: Chain, first: int, stop: int, last: int, forward: bool) -> bool:
    low, rank, high = chain.places[first].rank, chain.places[stop].rank, chain.places[last].rank
    if not forward:
        low, high = high, low
    inside: bool = low <= rank <= high if low <= high else rank >= low or rank <= high
    return inside


@inner
def _exchange_links(chain: Chain, b: int) -> bool:
    """Cut a-b, join b to a neighbour c and cut c-d. Then close with d-a, or go one link deeper."""
    _, places, state = chain
    for forward in (True, False):
        a, cut = _beside(chain, b, not forward)
        for k in range(NEIGHBOURS):
            c, gap = places[b].near[k], places[b].gaps[k]
            if gap >= cut:
                break
            if places[c].next == NONE or c in (b, places[b].next, places[b].previous):
                continue
            for onward in (not forward, forward):
                d, second_cut = _beside(chain, c, onward)
                gain = cut - gap + second_cut
                if gain <= 0:
                    continue
                if onward != forward and gain - distance(chain, d, a) > state.tiny:
                    if _flip_if_shorter(chain, a, b, c, d):
                        return True
                elif _exchange_third(chain, a, b, c, d, gain):
                    return True
    return False


@inner
def _flip_if_shorter(chain: Chain, a: int, b: int, c: int, d: int) -> bool:
    """Flip, unless the stretch costs so much more in reverse that nothing is gained."""
    _, places, state = chain
    if not state.symmetric:
        before, last = (a, d) if places[a].next == b else (b, c)
        if places[before].rank > places[last].rank:
            before, last = last, before
        stop = places[before].next
        gain = places[before].leg + places[last].leg
        gain -= distance(chain, before, last) + distance(chain, stop, places[last].next)
        while stop != last:
            gain += places[stop].leg - distance(chain, places[stop].next, stop)
            stop = places[stop].next
        state.work += 1
        if gain <= state.tiny:
            return False
    flip(chain, a, b, c, d)
    return True


@inner
def _exchange_third(chain: Chain, a: int, b: int, c: int, d: int, gain: float) -> bool:
    """Join d to a neighbour e, cut e-f and close with f-a.

    Where costs are asymmetric, only the one such move that reverses nothing is tried.
    """
    _, places, state = chain
    forward = places[a].next == b
    # If d follows c as b follows a, then b to c is now a loop, which the third cut must open.
    looped = (places[c].next == d) == forward
    if not (looped or state.symmetric):
        return False
    seen = 0
    for k in range(NEIGHBOURS):
        e, gap = places[d].near[k], places[d].gaps[k]
        if gap >= gain or seen == BREADTH:
            break
        if places[e].next == NONE or e in (d, places[d].next, places[d].previous):
            continue
        seen += 1
        inside = _between(chain, b, e, c, forward)
        if looped and not inside:
            continue
        for turned in (False, True):
            if turned and (e == b or not (looped and state.symmetric)):
                break
            f, cut = _beside(chain, e, forward == (inside and not turned))
            if state.symmetric:
                saved = gain - gap + cut - distance(chain, f, a)
            else:
                saved = cut + _beside(chain, a, forward)[1] + _beside(chain, c, forward)[1]
                for origin, target in ((c, b), (e, d), (a, f)):
                    ends = (origin, target) if forward else (target, origin)
                    saved -= distance(chain, ends[0], ends[1])
            if saved <= state.tiny or f == a:
                continue
            if not looped:
                flip(chain, a, b, c, d)
                flip(chain, a, d, e, f)
            elif turned:
                flip(chain, a, b, e, f)
                flip(chain, b, e, d, c)
            else:
                swap_stretches(chain, a, b, e, f, c, d)
            return True
    return False


@inner
def swap_stretches(chain: Chain, a: int, b: int, c: int, d: int, e: int, f: int) -> None:
    """Turn a b…c d…e f into a d…e b…c f."""
    flip(chain, a, b, f, e)
    flip(chain, a, e, c, d)
    flip(chain, e, c, f, b)
