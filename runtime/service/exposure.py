"""The most that a query can have spent, for when the station died and no record of it is left."""

from collections import defaultdict
from itertools import pairwise

from runtime.accounts import Accounts
from runtime.driver import Patience
from runtime.fitted.rules import MOST_READINGS
from runtime.legs import START, Legs
from runtime.plan import Plan
from runtime.priors import States
from runtime.purse import Purse
from runtime.stated.rules import BandRule, StatedRules


def exposure(plan: Plan, accounts: Accounts, at_s: float) -> tuple[float, dict[int, float]]:
    """Return the most in all, and the most for each node's own battery.

    Any one node could have taken its share, though not all at once, so the shares add up to more.
    """
    legs, stops = Legs(plan), (START, *plan.tour)
    purse = Purse(plan, legs, accounts, at_s)
    sensing_left, travel_left, total_left = (float(f"{left:.12g}") for left in purse.left())
    sensing = {node: _most_sensing(plan, stop) for stop, node in enumerate(plan.tour)}
    fares = {node: legs.reach(here, node) for here, node in pairwise(stops)}
    radio: dict[int, float] = defaultdict(float)
    for node in plan.tour:
        fares[node] += (Patience().attempts - 1) * legs.again(node)
        for sender, share in purse.shares(node):
            radio[sender] += share * fares[node]

    def most(readings: float, travel: float) -> float:
        return max(0.0, min(total_left, min(readings, sensing_left) + min(travel, travel_left)))

    shares = {node: most(sensing.get(node, 0.0), radio[node]) for node in {*sensing, *radio}}
    return most(sum(sensing.values()), sum(fares.values()) + legs.home(stops[-1])), shares


def _most_sensing(plan: Plan, stop: int) -> float:
    """Return the cost of the stop's longest visit, and of the reading that confirms a surprise."""
    node = plan.nodes[plan.tour[stop]]
    if isinstance(node.prior, States):
        return max(step.due for step in node.steps())
    if isinstance(plan.rules, StatedRules):
        rules = plan.rules.stops[stop].rules
        most = max((rule.limit for rule in rules if isinstance(rule, BandRule)), default=0)
    else:
        most = MOST_READINGS if node.prior else 1
    return max(node.cost_of(min(most, node.max_readings)), 2 * node.cost_of(1))
