"""Choosing the tour and its order by their true value.

Orders are searched with a price standing in for the hard budget, which is far cheaper than tabling
the energy left. The finalists then get the real thing.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np

from planner.progress import report
from planner.stated import candidates
from planner.stated.bench import Bench, rough_bench
from planner.stated.bounds import Relaxation
from planner.stated.chains import Floats
from planner.stated.problem import Problem
from planner.stated.rivalry import worth

SEARCH_EFFORT = 1.2e9
PRIZE_ROUNDS = 4
FINALISTS = 3
LONG_TOUR = 100
# A better order may lengthen a route by this factor, even where no budget forbids more.
DETOUR = 1.1

Tour = list[int]


class Choice(NamedTuple):
    """A tour, the bench that it was chosen on, and about what a unit of energy is worth on it."""

    tour: Tour
    bench: Bench
    price: float


def choose_tour(problem: Problem, relaxation: Relaxation | None, also: Tour) -> Choice:
    """`relaxation` is None under `collect`. `also` is one more tour to consider."""
    report("Choosing tours")
    tours, prizes, price = _to_select(problem, relaxation) if relaxation else _to_collect(problem)
    if problem.costs.is_route:
        tours += [tour[::-1] for tour in tours]
    distinct = map(list, dict.fromkeys(map(tuple, [*tours, also])))
    tours = [t for t in distinct if problem.costs.length(t) <= problem.terms.tour_limit] or [[]]
    bench = rough_bench(problem, candidates.pool_of(problem, tours, prizes), price)
    report("Ordering the visits")
    if bench.by_average or relaxation:
        first = max(tours, key=bench.priced(price).value) if price else tours[0]
        price = bench.fair_price(first, price)
    if problem.top > 1:
        return _best_for_top(bench, tours, price)
    every = bench.hard(price if bench.by_average else 0.0).best_of_all(2 * SEARCH_EFFORT)
    if every is not None and not bench.by_average:
        return Choice(every, bench, price)
    if bench.by_average and problem.costs.is_route:
        return _split_average(bench, tours + ([every] if every else []), prizes, price)
    return Choice(_best_order(bench, tours, prizes, price, every), bench, price)


def _to_select(problem: Problem, relaxation: Relaxation) -> tuple[list[Tour], Floats, float]:
    """Alternate between a tour and the prizes that it implies. Return the last prizes and price."""
    sense, travel, levels = relaxation.sense_price, relaxation.travel_price, relaxation.levels
    prospects = candidates.select_prospects(problem, levels, sense, travel)
    limits, offers = candidates.tour_limits(problem), candidates.first_prizes(prospects, relaxation)
    tours = [tour for each in offers for tour in candidates.tours_for(problem, each, limits)]
    prizes, price = offers[0], max(sense, travel) / problem.top
    if len(offers) > 1:
        pool = np.unique([node for tour in tours for node in tour]).astype(int)
        bench = rough_bench(problem, pool, price)
        price = bench.fair_price(max(tours, key=len), price)
        tour, rate = max(tours, key=bench.priced(price).value), problem.top * price
        prospects = candidates.select_prospects(problem, levels, rate, rate * bool(travel))
        prizes, limit = prospects.against(tour), limits[_share_of(problem, tour)]
        for _ in range(PRIZE_ROUNDS):
            tours += candidates.tours_for(problem, prizes, [limit])
            prizes = (prizes + prospects.against(tours[-1])) / 2
    if not problem.costs.is_route:
        keys = [prospects.indices(), prizes] if problem.top == 1 else [prospects.indices()]
        tours = [sorted(tour, key=lambda node: -key[node]) for tour in tours for key in keys]
    return tours, prizes, price


def _to_collect(problem: Problem) -> tuple[list[Tour], Floats, float]:
    offers, limits = candidates.collect_prizes(problem), candidates.tour_limits(problem)
    tours = [tour for each in offers for tour in candidates.tours_for(problem, each, limits)]
    return tours, offers[1], 0.0


def _best_order(
    bench: Bench, tours: list[Tour], prizes: Floats, price: float, every: Tour | None
) -> Tour:
    problem, hard = bench.problem, bench.hard(price if bench.by_average else 0.0)
    search = hard if problem.collects or bench.has_few_rows else bench.priced(price)
    ranked = sorted(tours, key=search.value, reverse=True)
    if problem.terms.shared < math.inf and len(ranked[0]) < LONG_TOUR:
        ranked = sorted(_best_of_each_share(problem, ranked, 2), key=hard.value, reverse=True)
    improved = search.improve(ranked[0], prizes, SEARCH_EFFORT, _longest(problem, tours))
    if len(improved) >= LONG_TOUR:
        return improved
    return max([improved, *ranked[: FINALISTS - 1], *([every] if every else [])], key=hard.value)


def _best_for_top(bench: Bench, tours: list[Tour], price: float) -> Choice:
    """Take the best tour as it stands, since the model is too rough to judge small changes."""
    problem = bench.problem

    def judged(tour: Tour) -> tuple[float, Choice]:
        if not bench.by_average:
            return worth(bench.hard(), tour), Choice(tour, bench, price)
        own = bench.fair_price(tour, price, tries=8)
        value = worth(bench.priced(own), tour) + own * candidates.pressure(problem)
        return value, Choice(tour, bench, own)

    quick = bench.hard() if bench.has_few_rows and not bench.by_average else bench.priced(price)
    ranked = sorted(tours, key=partial(worth, quick), reverse=True)
    finalists = _best_of_each_share(problem, ranked, 1)
    if len(finalists) == 1:
        return Choice(finalists[0], bench, price)
    return max(map(judged, finalists), key=lambda j: j[0])[1]


def _split_average(bench: Bench, tours: list[Tour], prizes: Floats, price: float) -> Choice:
    """Value each length of route at its own price, since travel comes in lumps."""

    def judged(tour: Tour) -> tuple[float, Choice]:
        own = bench.fair_price(tour, price, tries=8)
        trace = bench.priced(own).follow(tour)
        return trace.value + own * (trace.sensing + trace.travel), Choice(tour, bench, own)

    ranked = sorted(tours, key=bench.priced(price).value, reverse=True)
    best = max(map(judged, _best_of_each_share(bench.problem, ranked, 1)), key=lambda j: j[0])
    tour, _, price = best[1]
    longest = bench.problem.costs.length(tour)
    improved = judged(bench.priced(price).improve(tour, prizes, SEARCH_EFFORT, longest))
    return max(best, improved, key=lambda j: j[0])[1]


def _best_of_each_share(problem: Problem, ranked: list[Tour], count: int) -> list[Tour]:
    """One price ranks routes of like length well, and misjudges the split with sensing."""
    shares: dict[int, list[Tour]] = defaultdict(list)
    for tour in ranked:
        shares[_share_of(problem, tour)].append(tour)
    return [tour for alike in shares.values() for tour in alike[:count]]


def _share_of(problem: Problem, tour: Tour) -> int:
    limits = candidates.tour_limits(problem)
    return min(len(limits) - 1, bisect_left(limits, problem.costs.length(tour) * (1 - 1e-9)))


def _longest(problem: Problem, tours: list[Tour]) -> float:
    return DETOUR * max(map(problem.costs.length, tours)) if problem.costs.is_route else math.inf
