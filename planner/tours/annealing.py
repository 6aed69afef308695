"""The compiled search: shake one part of the tour, descend, and keep or undo the result."""

from typing import Any

import numpy as np

from planner.compiled import inner, unmanaged
from planner.tours.chain import NEIGHBOURS, NONE, Chain, distance, insert, remove, settle, uniform
from planner.tours.moves import charge, cheapest_slot, descend, pays, swap_stretches
from planner.tours.space import Indices

# The shares of trials that visit a cluster and that cut a stretch. The rest reorder the tour.
VISIT_SHARE, CUT_SHARE = 0.25, 0.1
# The share of visits that pay for themselves with a cut elsewhere.
TRADE_SHARE = 0.3
MOST_STOPS_MOVED = 40
LONGEST_SWAPPED = 25
# A cluster takes in stops that would pay for this share of their detour.
OPTIMISM = 0.7


@unmanaged
def extend(chain: Chain, stops: Indices, in_order: bool, best: Indices) -> None:
    """Append `stops` as they are, or else put each that fits where it adds least."""
    _, places, state = chain
    for stop in stops:
        if in_order:
            insert(chain, stop, places[state.end].previous)
        elif places[stop].next == NONE:
            after, added = cheapest_slot(chain, stop)
            if state.length + added <= state.limit:
                insert(chain, stop, after)
    _record(chain, best)


@unmanaged
def anneal(
    chain: Chain, work: int, heat: float, steering: float, pool: Indices, best: Indices
) -> None:
    """Search for `work` steps. `heat` is the length that a worse tour typically may waste.

    Each trial moves the price of length by the share `steering`, so that the tour hovers about the
    limit. The best tour within the limit is kept in `best`.
    """
    _, _, state = chain
    state.trial += 1
    descend(chain)
    settle(chain, True)
    _record(chain, best)
    last_step, next_record = state.work + work, state.work
    while state.work < last_step:
        state.trial += 1
        state.work += 2
        _shake(chain, pool)
        descend(chain)
        # Writing down every small gain of a long tour would take longer than finding it.
        if state.work >= next_record and _record(chain, best):
            next_record = state.work + (state.size >> 4)
        gain = state.prize - state.old_prize
        gain -= charge(state, state.length) - charge(state, state.old_length)
        settle(chain, gain >= heat * state.price * np.log(1 - uniform(state)))
        state.price *= 1 + steering if state.length > state.limit else 1 - steering
        state.price = min(max(state.price, state.least_price), state.most_price)


@inner
def _record(chain: Chain, best: Indices) -> bool:
    """Write the tour down if it is the best so far. Its length is added up afresh to be sure."""
    _, places, state = chain
    margin = 1e-12 * state.best_prize
    if state.length > state.limit + state.tiny or state.prize < state.best_prize - margin:
        return False
    if state.prize <= state.best_prize + margin and state.length > state.best_length - state.tiny:
        return False
    stop, length, prize = places[state.end].next, 0.0, 0.0
    while stop != state.end:
        length += distance(chain, stop, places[stop].next)
        prize += places[stop].prize
        stop = places[stop].next
    state.length, state.prize = length, prize
    state.work += state.size >> 5
    if length > state.limit:
        return False
    stop = places[0].next
    for k in range(state.size):
        best[k] = stop
        stop = places[stop].next
    state.best_size, state.best_length, state.best_prize = state.size, length, prize
    return True


@inner
def _shake(chain: Chain, pool: Indices) -> None:
    state = chain.state
    kind = uniform(state)
    if kind < VISIT_SHARE or state.size < 2:
        _visit_cluster(chain, pool)
        if uniform(state) < TRADE_SHARE:
            _cut_stretch(chain, state.size, state.old_length)
    elif kind < VISIT_SHARE + CUT_SHARE:
        _cut_stretch(chain, _mostly_small(state, state.size / 2), 0.0)
    else:
        _reorder(chain)


@inner
def _below(state: Any, count: int) -> int:
    return int(uniform(state) * count)


@inner
def _mostly_small(state: Any, most: float) -> int:
    """Draw a number of stops from 1 to `most`. Large moves are slow and seldom kept."""
    return int((min(most, MOST_STOPS_MOVED) + 1) ** (uniform(state) ** 2))


@inner
def _any_stop(chain: Chain) -> int:
    """Draw a stop of a tour that has some."""
    _, places, state = chain
    for _ in range(32):
        stop = 1 + _below(state, state.end - 1)
        if places[stop].next != NONE:
            return stop
    stop = places[0].next
    for _ in range(_below(state, state.size)):
        stop = places[stop].next
    return int(stop)


@inner
def _visit_cluster(chain: Chain, pool: Indices) -> None:
    """Force in an unvisited stop and some around it, which may pay together though none alone."""
    _, places, state = chain
    seed = NONE
    for _ in range(3):
        stop = 1 + _below(state, state.end - 1)
        if places[stop].next == NONE and (seed == NONE or places[stop].prize > places[seed].prize):
            seed = stop
    if seed == NONE:
        return
    wanted = _mostly_small(state, 2 + state.size / 2)
    insert(chain, seed, cheapest_slot(chain, seed)[0])
    places[seed].pinned_in = state.trial
    pool[0], count, done = seed, 1, 0
    while done < count < wanted:
        for k in range(NEIGHBOURS // 2):
            near = places[pool[done]].near[k]
            if places[near].next == NONE and count < wanted:
                after, added = cheapest_slot(chain, near)
                if pays(state, places[near].prize, added * OPTIMISM):
                    insert(chain, near, after)
                    pool[count] = near
                    count += 1
        done += 1


@inner
def _cut_stretch(chain: Chain, wanted: int, target: float) -> None:
    """Drop up to `wanted` stops in a row, until the length is down to `target`."""
    _, places, state = chain
    if not state.size:
        return
    stop, forward = _any_stop(chain), uniform(state) < 0.5
    while wanted and 0 < stop < state.end and state.length > target:
        place = places[stop]
        if place.pinned_in == state.trial:
            break
        following = place.next if forward else place.previous
        remove(chain, stop)
        stop, wanted = following, wanted - 1
        state.work += wanted % 4 == 0


@inner
def _reorder(chain: Chain) -> None:
    """Swap two short stretches that follow each other."""
    _, places, state = chain
    b = c = _any_stop(chain)
    for _ in range(_below(state, LONGEST_SWAPPED)):
        if places[c].next != state.end:
            c = places[c].next
    d = e = places[c].next
    if d == state.end:
        return
    for _ in range(_below(state, LONGEST_SWAPPED)):
        if places[e].next != state.end:
            e = places[e].next
    swap_stretches(chain, places[b].previous, b, c, d, e, places[e].next)
