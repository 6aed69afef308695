"""A relayed plan for the four-node network, written by hand.

gw - x - a - b - f - c        and a poor link from c back to gw; d hangs off gw.
"""

from itertools import pairwise

import pytest
from msgspec import structs

from firmware_sim.mesh import Layout
from planner.network import Link, Network
from planner.relay import with_routes
from planner.travel import travel_costs
from runtime.spec import Budget, Travel
from runtime.stated.rules import BandRule, StatedRules, Stop
from tests.emulated import four_nodes
from tests.networks import hand_plan

READ = Stop((BandRule(3, 21.0, True, (-12,) * 4, (15,) * 4),), ("a",), unit=0.1)
# b is skipped once 2 readings are spent, and c once anything has reached 22.
SKIPPING = StatedRules(
    0.0,
    1.0,
    (READ, Stop(READ.rules, ("a", "."), 0.1), Stop(READ.rules, ("a.",), 0.1)),
    spent_edges=(2.0,),
    best_edges=(22.0,),
)


def mesh_network(delivery=1.0, relay=True, **changes):
    rates = dict.fromkeys([*pairwise(["gw", "x", "a", "b", "f", "c"]), ("gw", "d")], delivery)
    rates |= {("c", "gw"): delivery / 2, ("x", "b"): delivery * 0.6}
    links = [Link(*way, rate) for (a, b), rate in rates.items() for way in ((a, b), (b, a))]
    fields = {"name": "four", "nodes": four_nodes(wake=0.0), "budget": Budget(sensing=12.0)}
    travel = Travel("mesh", start_id="gw", relay=relay)
    return Network(**fields | changes, travel=travel, links=tuple(links))


def mesh_plan(network, **changes):
    plan = hand_plan(
        **travel_costs(network).for_plan([0, 1, 2]),
        budget=network.budget,
        question=network.question,
    )
    plan = structs.replace(plan, **changes)
    return with_routes(plan, network) if network.travel.relay else plan


def layout(network):
    rates = {(link.source, link.target): link.delivery for link in network.links}
    return Layout("gw", rates, relay=network.travel.relay)


def same(ours, theirs):
    """A level travels as a 32-bit float, so values agree to about seven figures."""
    assert (ours.chosen, ours.status, ours.alarm) == (theirs.chosen, theirs.status, theirs.alarm)
    assert ours.runner_up.node == theirs.runner_up.node
    assert [e.value for e in ours.estimates] == pytest.approx([e.value for e in theirs.estimates])
    assert (ours.spent.sensing, ours.spent.presumed) == (theirs.spent.sensing, 0)
    assert ours.spent.travel == pytest.approx(theirs.spent.travel)
