"""The best set of calls when each node has its own toll."""

from typing import NamedTuple

import numpy as np

from planner.tours.space import Floats, Indices

# Items far from where the greedy fill stops are seldom in doubt, so only these many are searched.
CORE = 64
MAX_FRONTIER = 4096


class Packing(NamedTuple):
    """`items` come in falling order of prize per toll. No packing has more prize than `bound`."""

    items: Indices
    bound: float


def pack(prizes: Floats, tolls: Floats, limit: float) -> Packing:
    """Choose among items with positive prizes and finite tolls."""
    order = _by_yield(prizes, tolls)
    fitting = int(np.searchsorted(np.cumsum(tolls[order]), limit, side="right"))
    if fitting == len(order):
        return Packing(order, float(prizes.sum()))
    first = max(0, min(fitting - CORE // 2, len(order) - CORE))
    sure, core = order[:first], order[first : first + CORE]
    picks, thinned = _search(prizes[core], tolls[core], limit - tolls[sure].sum())
    items = [*sure, *core[picks]]
    room = limit - tolls[items].sum()
    rest = order[first + CORE :]
    for item in rest[tolls[rest] <= room]:
        if tolls[item] <= room:
            items.append(item)
            room -= tolls[item]
    proven = len(order) <= CORE and not thinned
    bound = float(prizes[items].sum()) if proven else fractional_bound(prizes, tolls, limit)
    return Packing(np.array(items, dtype=np.intp), bound)


def fractional_bound(prizes: Floats, tolls: Floats, limit: float) -> float:
    """Return the most prize within the limit if items could be split."""
    order = _by_yield(prizes, tolls)
    paid = np.concatenate([[0.0], np.cumsum(tolls[order])])
    fitting = int(np.searchsorted(paid[1:], limit, side="right"))
    whole = float(prizes[order[:fitting]].sum())
    if fitting == len(order):
        return whole
    return whole + float(prizes[order[fitting]] * (limit - paid[fitting]) / tolls[order[fitting]])


def _by_yield(prizes: Floats, tolls: Floats) -> Indices:
    with np.errstate(over="ignore"):
        return np.lexsort((-prizes, tolls / prizes))


def _search(prizes: Floats, tolls: Floats, limit: float) -> tuple[Indices, bool]:
    """Grow the frontier of packings that no cheaper one beats. Say whether it was thinned."""
    paid, gained, sets = np.zeros(1), np.zeros(1), np.zeros(1, dtype=np.uint64)
    bits = np.uint64(1) << np.arange(len(prizes), dtype=np.uint64)
    thinned = False
    for prize, toll, bit in zip(prizes, tolls, bits, strict=True):
        fits = paid + toll <= limit
        paid = np.concatenate([paid, paid[fits] + toll])
        gained = np.concatenate([gained, gained[fits] + prize])
        sets = np.concatenate([sets, sets[fits] | bit])
        order = np.argsort(paid, kind="stable")
        kept = order[np.diff(np.maximum.accumulate(gained[order]), prepend=-1.0) > 0]
        if len(kept) > MAX_FRONTIER:
            kept, thinned = kept[np.linspace(0, len(kept) - 1, MAX_FRONTIER).astype(np.intp)], True
        paid, gained, sets = paid[kept], gained[kept], sets[kept]
    return np.flatnonzero(sets[-1] & bits), thinned
