"""Finding the prices at which a plan spends its average and makes its batteries last."""

import numpy as np
from msgspec.structs import replace

from planner.fitted.replay import World, replay
from planner.lifetime import allowances, draws, senders
from planner.network import Network
from runtime.accounts import Accounts
from runtime.fitted.rules import FittedRules, Floats
from runtime.plan import Plan
from runtime.station import Station

# Spending goes roughly as the price to the power of minus a third, so this is a damped step.
STEP = 2.5
LONGEST_STEP = 3.0
# Each pass replays this share of the world's last queries.
AVERAGE_PASSES = (0.15, 0.15, 0.4, 0.4)
LIFETIME_PASSES = (0.15, 0.15, 0.4, 1.0, 1.0)
# Trials run on batteries and a lifetime this many times larger, so that steering stays out of them.
STRETCH = 1000


def with_rules(plan: Plan, **changes: object) -> Plan:
    return replace(plan, rules=replace(plan.rules, **changes))


def stretched(plan: Plan) -> Plan:
    """Return the plan with batteries that no trial can drain."""
    nodes = tuple(
        node if node.battery is None else replace(node, battery=node.battery * STRETCH)
        for node in plan.nodes
    )
    lifetime_s = plan.budget.lifetime_s and plan.budget.lifetime_s * STRETCH
    return replace(plan, nodes=nodes, budget=replace(plan.budget, lifetime_s=lifetime_s))


def set_prices(network: Network, plan: Plan, world: World) -> Plan:
    average, lasting = plan.budget.average, plan.budget.lifetime_s is not None
    if not average and not lasting:
        return plan
    calls = senders(network) if lasting else []
    for share in LIFETIME_PASSES if lasting else AVERAGE_PASSES:
        rules = plan.rules
        assert isinstance(rules, FittedRules)
        # A station that has run for long steers slowly, so the price stays what it is set to.
        run = replay(Station(stretched(plan), Accounts(queries=10**6)), world, share)
        if average:
            price = rules.price * float(_step(run.spent, average))
            plan = with_rules(plan, price=_rounded(max(rules.least_price, min(1e50, price))))
        if lasting:
            steps = _step(draws(calls, run.visits, run.energy), allowances(network))
            prices = np.minimum(rules.node_prices * steps, 1e50)
            plan = with_rules(plan, node_prices=tuple(map(_rounded, prices.tolist())))
    return plan


def _step(spent: float | Floats, allowed: float | Floats) -> Floats:
    ratio = np.maximum(spent / np.maximum(allowed, 1e-300), 1e-9)
    steps: Floats = np.exp(np.clip(STEP * np.log(ratio), -LONGEST_STEP, LONGEST_STEP))
    return steps


def _rounded(price: float) -> float:
    return float(f"{price:.4g}")
