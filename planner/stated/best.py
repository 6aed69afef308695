"""The default method: choose the tour and its order by their true value, then encode the optimum.

Orders are searched with a price standing in for the hard budget, which is far cheaper than
tabling the energy left. The finalists, and the rules, then get the real thing.
"""

import dataclasses
import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from msgspec.structs import replace

from planner.progress import report
from planner.stated import candidates
from planner.stated.assembly import assemble
from planner.stated.bounds import Relaxation
from planner.stated.chains import Floats, Ints
from planner.stated.encoding import encode
from planner.stated.grids import Grid
from planner.stated.ordering import Orders
from planner.stated.passes import Model
from planner.stated.pricing import price_for
from planner.stated.problem import Problem
from planner.stated.resolution import Resolution
from runtime.plan import Plan
from runtime.stated.rules import StatedRules

SEARCH_EFFORT = 1.2e9
PRIZE_ROUNDS = 4
FINALISTS = 3
# With this few rows, the search tables the energy left, since a price would misjudge it.
FEW_ROWS = 13
# The rules' bytes may cost about this share of the regret.
ENCODING_LOSS = 0.003
# Under a hard budget a reading must still earn this share of its fair price, or be saved.
THRIFT = 0.1


@dataclass(frozen=True, eq=False)
class Bench:
    """Models for valuing orders of the nodes in a pool."""

    problem: Problem
    resolution: Resolution
    table: Floats | None

    @property
    def by_average(self) -> bool:
        return candidates.pressure(self.problem) < self.problem.terms.capacity

    def rough(self) -> "Bench":
        return Bench(self.problem, dataclasses.replace(self.resolution, is_rough=True), self.table)

    def hard(self, price: float = 0.0, thrift: float = 0.0) -> Orders:
        """Table the energy left, and put `price` on all spending and `thrift` on readings."""
        grid = Grid(self.resolution.rows, self.resolution.levels)
        return self._orders(Model(self.problem, grid, self.resolution.chain, price + thrift, price))

    def priced(self, price: float) -> Orders:
        sense, travel = self._weights
        grid, chain = Grid(np.zeros(1), self.resolution.levels), self.resolution.chain
        return self._orders(Model(self.problem, grid, chain, sense * price, travel * price, False))

    def fair_price(self, tour: list[int], guess: float) -> float:
        """Return the price at which the tour's mean spending meets the budget."""
        (sense, travel), target = self._weights, candidates.pressure(self.problem)
        if target == math.inf or not tour:
            return 0.0

        def spend(price: float) -> float:
            trace = self.priced(price).follow(tour)
            return sense * trace.sensing + travel * trace.travel

        return price_for(spend, target, guess or 1e-4 / (target or 1.0), slack=0.1, tries=4)

    @property
    def _weights(self) -> tuple[float, float]:
        terms = self.problem.terms
        if self.by_average or terms.shared <= terms.capacity < math.inf:
            return 1.0, 1.0
        return terms.weights

    def _orders(self, model: Model) -> Orders:
        return Orders(model, self.resolution.nodes, self.table)


def plan_best(
    problem: Problem, relaxation: Relaxation | None, ideal: float | None, also: list[int]
) -> Plan:
    """`relaxation` is None under `collect`. `also` is one more tour to consider."""
    report("Choosing tours")
    if relaxation:
        tours, prizes, price = _select_tours(problem, relaxation)
    else:
        (tours, prizes), price = _collect_tours(problem), 0.0
    tours = [list(tour) for tour in dict.fromkeys(map(tuple, [*tours, also]))]
    bench = _bench(problem, candidates.pool_of(problem, tours, prizes), price)
    report("Ordering the visits")
    tour, price = _best_order(bench.rough(), tours, prizes, price)

    @cache
    def plan_at(price: float) -> Plan:
        return _encoded(bench, tour, price, ideal)

    average = problem.network.budget.average
    if average is None or (not bench.by_average and plan_at(0.0).forecast.spent <= average):
        return plan_at(0.0)
    guess = bench.fair_price(tour, price) or 1e-3
    return plan_at(price_for(lambda p: plan_at(p).forecast.spent, 0.995 * average, guess, 0.025, 5))


def _bench(problem: Problem, pool: Ints, price: float) -> Bench:
    reads_cost = problem.terms.account != "travel" or problem.network.budget.average is not None
    table = problem.costs.table(pool) if problem.costs.is_route else None
    return Bench(problem, Resolution(problem, pool, price if reads_cost else 0.0), table)


def _select_tours(
    problem: Problem, relaxation: Relaxation
) -> tuple[list[list[int]], Floats, float]:
    """Alternate between a tour and the prizes that it implies. Return the last prizes and price."""
    sense, travel, levels = relaxation.sense_price, relaxation.travel_price, relaxation.levels
    prospects = candidates.select_prospects(problem, levels, sense, travel)
    limits, offers = candidates.tour_limits(problem), candidates.first_prizes(prospects, relaxation)
    tours = [tour for each in offers for tour in candidates.tours_for(problem, each, limits)]
    prizes, price = offers[0], problem.top**-1 * max(sense, travel)
    if len(offers) > 1:
        bench = _bench(problem, np.unique([n for tour in tours for n in tour]).astype(int), price)
        bench = bench.rough()
        price = bench.fair_price(max(tours, key=len), price)
        tour = max(tours, key=bench.priced(price).value)
        rate = problem.top * price
        prospects = candidates.select_prospects(problem, levels, rate, rate * bool(travel))
        limits = [
            min(
                limit
                for limit in [*limits, problem.terms.tour_limit]
                if limit >= problem.costs.length(tour) * (1 - 1e-9)
            )
        ]
        prizes = prospects.against(tour)
        for _ in range(PRIZE_ROUNDS):
            tours += candidates.tours_for(problem, prizes, limits)
            prizes = (prizes + prospects.against(tours[-1])) / 2
    if problem.costs.is_route:
        return tours + [t[::-1] for t in tours if _as_short(problem, t[::-1])], prizes, price
    indices = prospects.indices()
    return (
        [sorted(t, key=lambda n: -key[n]) for t in tours for key in (indices, prizes)],
        prizes,
        price,
    )


def _collect_tours(problem: Problem) -> tuple[list[list[int]], Floats]:
    offers, limits = candidates.collect_prizes(problem), candidates.tour_limits(problem)
    tours = [tour for each in offers for tour in candidates.tours_for(problem, each, limits)]
    return tours + [t[::-1] for t in tours if _as_short(problem, t[::-1])], offers[1]


def _as_short(problem: Problem, tour: list[int]) -> bool:
    return problem.costs.length(tour) <= problem.terms.tour_limit


def _best_order(
    bench: Bench, tours: list[list[int]], prizes: Floats, price: float
) -> tuple[list[int], float]:
    problem = bench.problem
    tours = [tour for tour in tours if _as_short(problem, tour)] or [[]]
    if bench.by_average or not problem.collects:
        first = max(tours, key=bench.priced(price).value) if price else tours[0]
        price = bench.fair_price(first, price)
    hard = bench.hard(price if bench.by_average else 0.0)
    every = hard.best_of_all(2 * SEARCH_EFFORT)
    if every is not None and not bench.by_average:
        return every, price
    search = (
        hard if problem.collects or len(bench.resolution.rows) <= FEW_ROWS else bench.priced(price)
    )
    # A price misjudges a route most when travel and sensing share a hard budget.
    ranker = hard if problem.terms.shared < math.inf and len(tours[0]) < 100 else search
    ranked = sorted(tours, key=ranker.value, reverse=True)
    improved = search.improve(ranked[0], prizes, SEARCH_EFFORT)
    finalists = [improved, *ranked[: FINALISTS - 1]] if len(improved) < 100 else [improved]
    finalists += [every] if every else []
    return (max(finalists, key=hard.value) if len(finalists) > 1 else improved), price


def _encoded(bench: Bench, tour: list[int], price: float, ideal: float | None) -> Plan:
    problem, resolution = bench.problem, bench.resolution
    thrift = 0.0 if price or len(resolution.rows) <= FEW_ROWS else THRIFT * resolution.price
    orders = bench.hard(price, thrift)
    trace = orders.follow(tour)
    found = trace.value + price * (trace.sensing + trace.travel) + thrift * trace.sensing
    regret = max(0.0 if ideal is None else ideal - found, 1e-3)
    tolerance = ENCODING_LOSS * regret / max(len(tour), 20)
    rules = encode(orders.model, orders.stages(tour), trace.masses, tolerance)
    tour, rules = _without_idle_stops(tour, rules)
    return assemble(problem, "best", tour, rules, resolution.chain, resolution.fine_levels(), ideal)


def _without_idle_stops(tour: list[int], rules: StatedRules) -> tuple[list[int], StatedRules]:
    kept = [k for k, stop in enumerate(rules.stops) if stop.rules]
    return [tour[k] for k in kept], replace(rules, stops=tuple(rules.stops[k] for k in kept))
