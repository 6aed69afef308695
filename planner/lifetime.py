"""How long the batteries last: under a plan, when every node is polled, and when nodes push."""

import math
from dataclasses import dataclass

import numpy as np

from planner.network import Network
from runtime.errors import InputError
from runtime.fitted.rules import Floats
from runtime.plan import Plan
from runtime.service.schedule import queries_per_day
from runtime.spec import DAY_S

Senders = list[dict[int, float]]


@dataclass(frozen=True)
class FirstDeath:
    """The node whose battery ends first, and after how many days. Both are None if none does."""

    node: str | None
    days: float | None

    def in_words(self) -> str:
        if self.days is None:
            return "no battery runs out"
        return f"{self.node} dies first, after {_days(self.days)}"


@dataclass(frozen=True)
class Lifetimes:
    plan: FirstDeath
    polling_all: FirstDeath
    wake_and_push: FirstDeath


def senders(network: Network) -> Senders:
    """Return, for each node, what each battery pays for one call on it."""
    if network.travel.model == "mesh":
        from planner.mesh import Mesh

        mesh = Mesh(network)
        return [mesh.transmitters(node) for node in range(len(network.nodes))]
    star = network.travel.model == "star"
    return [{index: node.wake} if star else {} for index, node in enumerate(network.nodes)]


def draws(calls: Senders, visits: Floats, sensing: Floats) -> Floats:
    """Return each battery's energy per query, from each node's visits and sensing per query."""
    energy = sensing.copy()
    for chance, shares in zip(visits.tolist(), calls, strict=True):
        for sender, share in shares.items():
            energy[sender] += chance * share
    return energy


def allowances(network: Network) -> Floats:
    """Return what each node can spend per query and still last `budget.lifetime`."""
    assert network.budget.lifetime_s is not None
    if network.schedule is None:
        raise InputError(
            "budget.lifetime needs a `schedule`, to know how many queries it must last"
        )
    days = network.budget.lifetime_s / DAY_S
    idling = first_death(network, np.zeros(len(network.nodes)))
    if idling.days is not None and idling.days <= days:
        raise InputError(
            f"budget.lifetime of {_days(days)} is out of reach: idle draw alone empties"
            f" {idling.node} in {_days(idling.days)}, which is the longest possible with no queries"
            " at all. Ask for less, or give it a larger battery or a recharge"
        )
    daily = [
        math.inf if node.battery is None else node.battery / days + node.recharge - node.idle
        for node in network.nodes
    ]
    return np.array(daily, dtype=np.float64) / queries_per_day(network.schedule)


def forecast_lifetimes(network: Network, plan: Plan) -> Lifetimes | None:
    """Return None without batteries or a schedule, or where queries are relayed."""
    nodes = network.nodes
    if not network.schedule or network.travel.relay or all(n.battery is None for n in nodes):
        return None
    calls, everyone = senders(network), np.ones(len(nodes))
    visits, sensing = np.zeros(len(nodes)), np.zeros(len(nodes))
    visits[list(plan.tour)], sensing[list(plan.tour)] = plan.forecast.visits, plan.forecast.energy
    planned = draws(calls, visits, sensing)
    if plan.budget.lifetime_s is not None:  # The station holds every node to its allowance.
        planned = np.minimum(planned, allowances(network))
    readings = np.array([node.cost[0] for node in nodes])
    return Lifetimes(
        first_death(network, planned),
        first_death(network, draws(calls, everyone, readings)),
        first_death(network, draws(calls, everyone / 2, readings)),
    )


def lifetime_notes(network: Network, plan: Plan) -> tuple[str, ...]:
    if not (lives := forecast_lifetimes(network, plan)):
        return ()
    return (
        f"Batteries: with this plan, {lives.plan.in_words()}.",
        f"Polling every node once a query: {lives.polling_all.in_words()}.",
        "Nodes that wake and push (a reading and half a call each query, the same idle draw):"
        f" {lives.wake_and_push.in_words()}.",
    )


def first_death(network: Network, per_query: Floats) -> FirstDeath:
    assert network.schedule
    daily = per_query * queries_per_day(network.schedule)
    ends = [
        (node.battery / draw, node.id)
        for node, used in zip(network.nodes, daily.tolist(), strict=True)
        if node.battery is not None and (draw := used + node.idle - node.recharge) > 0
    ]
    days, name = min(ends, default=(None, None))
    return FirstDeath(name, days)


def _days(days: float) -> str:
    return f"{days:,.0f} days" if days >= 10 else f"{days:.2g} days"
