"""The most that a query can have spent, for when the station died and no record of it is left."""

import math
from itertools import pairwise

from runtime.accounts import Accounts
from runtime.driver import Patience
from runtime.legs import START, Legs
from runtime.plan import Plan
from runtime.priors import States
from runtime.stated.rules import BandRule, StatedRules


def exposure(plan: Plan, accounts: Accounts) -> tuple[float, dict[int, float]]:
    """Return the most in all, and the most for each stop's own battery.

    Any one stop could have taken its share, though not all at once, so the shares add up to more.
    """
    budget, is_route = plan.budget, plan.travel.is_route
    credit = None if budget.average is None else budget.average + accounts.balance + plan.overdraft
    readings = [_most_sensing(plan, stop) for stop in range(len(plan.tour))]
    calls = [0.0 if is_route else Patience().attempts * plan.nodes[node].wake for node in plan.tour]
    travel = _longest_route(plan) if is_route else sum(calls)
    total = _within(sum(readings), budget.sensing) + _within(travel, budget.travel)
    total = max(0.0, _within(total, budget.total, credit))
    shares = {
        node: min(total, _within(sensing, budget.sensing) + _within(wakes, budget.travel))
        for node, sensing, wakes in zip(plan.tour, readings, calls, strict=True)
    }
    return total, shares


def _within(energy: float, *limits: float | None) -> float:
    return min(energy, *(math.inf if limit is None else limit for limit in limits))


def _most_sensing(plan: Plan, stop: int) -> float:
    """Return the cost of the stop's longest visit, and of the reading that confirms a surprise."""
    node = plan.nodes[plan.tour[stop]]
    if isinstance(node.prior, States):
        return max(step.due for step in node.steps())
    if isinstance(plan.rules, StatedRules):
        rules = plan.rules.stops[stop].rules
        most = max((rule.limit for rule in rules if isinstance(rule, BandRule)), default=0)
    else:
        most = plan.rules.most_readings
    return max(node.cost_of(min(most, node.max_readings)), 2 * node.cost_of(1))


def _longest_route(plan: Plan) -> float:
    legs, stops = Legs(plan), (START, *plan.tour)
    return sum(legs.reach(here, node) for here, node in pairwise(stops)) + legs.home(stops[-1])
