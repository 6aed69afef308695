"""The default method: the optimal policy for a well-chosen order, encoded as rules for nodes."""

import dataclasses

from msgspec.structs import replace

from planner.stated.assembly import assemble
from planner.stated.bench import Bench
from planner.stated.bounds import Relaxation
from planner.stated.encoding import encode
from planner.stated.pricing import price_for
from planner.stated.problem import Problem
from planner.stated.rivalry import contested
from planner.stated.touring import choose_tour
from runtime.plan import Plan

# The rules' bytes may cost about this share of the regret.
ENCODING_LOSS = 0.001
# Under a hard budget a reading must still earn this share of its fair price, or be saved.
THRIFT = 0.1
WELL_USED = 0.85


def plan_best(
    problem: Problem, relaxation: Relaxation | None, ideal: float | None, also: list[int]
) -> Plan:
    """`relaxation` is None under `collect`. `also` is one more tour to consider."""
    tour, bench, price = choose_tour(problem, relaxation, also)
    bench = bench.fine(price)

    average = problem.network.budget.average
    if average is None or not bench.by_average:
        unpriced = _encoded(bench, tour, 0.0, ideal)
        if average is None or unpriced.forecast.spent <= average:
            return unpriced
    return _within_average(bench, tour, bench.fair_price(tour, price) or 1e-3, ideal)


def _within_average(bench: Bench, tour: list[int], guess: float, ideal: float | None) -> Plan:
    """Find a price that fits. If none does well, try one too low, with the station rationing."""
    problem, plans = bench.problem, dict[float, Plan]()
    target = 0.995 * (problem.network.budget.average or 0.0)

    def spending(price: float) -> float:
        plans[price] = _encoded(bench, tour, price, ideal)
        return plans[price].forecast.spent

    if problem.top > 1 and not problem.costs.is_route:
        guess = price_for(lambda p: _contested_spending(bench, tour, p), target, guess, 0.02, 5)
    price = price_for(spending, target, guess, 0.025, 4 if problem.costs.is_route else 5)
    if plans[price].forecast.spent > WELL_USED * target or price == min(plans):
        return plans[price]
    bench = dataclasses.replace(bench, problem=dataclasses.replace(problem, is_rationed=True))
    rationed = _encoded(bench, tour, max(p for p in plans if p < price), ideal)
    return problem.best_of(plans[price], rationed)


def _contested_spending(bench: Bench, tour: list[int], price: float) -> float:
    orders = bench.hard(price)
    trace = contested(orders, tour, orders.follow(tour))[1]
    return trace.sensing + trace.travel


def _encoded(bench: Bench, tour: list[int], price: float, ideal: float | None) -> Plan:
    problem, resolution = bench.problem, bench.resolution
    thrift = 0.0 if price or bench.has_few_rows else THRIFT * resolution.price
    orders = bench.hard(price, thrift)
    trace = orders.follow(tour)
    found = trace.value + price * (trace.sensing + trace.travel) + thrift * trace.sensing
    regret = max(0.0 if ideal is None else ideal - found, 1e-3)
    tolerance = ENCODING_LOSS * regret / max(len(tour), 20)
    if problem.top > 1:
        orders, trace = contested(orders, tour, trace)
    rules = encode(orders.model, orders.stages(tour), trace.masses, tolerance)
    kept = [k for k, stop in enumerate(rules.stops) if stop.rules]
    tour, rules = [tour[k] for k in kept], replace(rules, stops=tuple(rules.stops[k] for k in kept))
    return assemble(problem, "best", tour, rules, resolution.chain, resolution.fine_levels(), ideal)
