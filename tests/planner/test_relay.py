import math
from dataclasses import replace

import pytest
from msgspec import structs

import sensorplan
from firmware_sim.bench import Bench
from planner.network import Link
from planner.relay import install_cost
from runtime.errors import InputError
from runtime.spec import Budget, Listen, Question
from tests.emulated import COIN, draws_for, four_nodes
from tests.relays import layout, mesh_network, mesh_plan


def notes(network):
    return " ".join(mesh_plan(network).forecast.notes)


def test_routes_follow_the_best_links_and_name_the_forwarders():
    plan = mesh_plan(mesh_network())
    assert plan.routes.radios == ("a", "b", "c", "f")
    assert plan.routes.homes == (2, 3, 4, 4)
    assert plan.routes.legs == (((1, 1),), ((3, 1), (2, 1)))
    assert "only forward, and need the firmware too: f." in notes(mesh_network())


def test_installing_costs_what_the_plan_says_and_pays_off_when_it_says():
    network = mesh_network()
    plan = mesh_plan(network)
    bench = Bench(plan, draws_for(plan), layout=layout(network))
    bench.query(0.0)
    assert install_cost(plan) == pytest.approx(bench.upkeep, rel=0.1)
    calling, relaying = 2 * (2 + 3 + 4), plan.forecast.travel + 2 * 13 / 500
    queries = math.ceil(install_cost(plan) / (calling - relaying))
    assert f"paid off after {queries} queries" in notes(network)


def test_relaying_is_not_worth_it_where_every_node_hears_only_the_station():
    links = [Link(*way, 0.9) for name in "abcd" for way in (("gw", name), (name, "gw"))]
    plan = sensorplan.plan(replace(mesh_network(), links=tuple(links)))
    assert "Relaying is not worth it" in " ".join(plan.forecast.notes)
    assert "not worth it" not in notes(mesh_network())


def test_a_frame_past_51_bytes_is_announced():
    assert "51" not in notes(mesh_network())
    assert "takes 59 bytes, which is more than the 51" in notes(
        mesh_network(question=Question(top=2))
    )


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({"nodes": four_nodes(prior=None)}, "`history`"),
        ({"nodes": four_nodes(prior=COIN)}, "`states`"),
        ({"nodes": four_nodes(listen=Listen(60.0, 1.0))}, "`listen`"),
        ({"question": Question(objective="collect")}, "collect"),
        ({"budget": Budget(sensing=5.0, lifetime_s=1e6)}, "budget.lifetime"),
        ({"budget": Budget(average=5.0), "question": Question(alarm=1.0)}, "query.alarm"),
    ],
)
def test_what_a_relay_cannot_do_is_refused_by_name(changes, name):
    with pytest.raises(InputError, match=f"travel.relay cannot be used with .*{name}"):
        sensorplan.plan(mesh_network(**changes))


def test_a_planned_relay_spends_its_forecast_within_its_budget():
    network = mesh_network(0.8, budget=Budget(sensing=10.0, travel=16.0))
    network = replace(network, travel=structs.replace(network.travel, per_packet=1.1))
    plan = sensorplan.plan(network)
    bench = Bench(plan, draws_for(plan), layout=replace(layout(network), per_packet=1.1))
    runs = [bench.query(60.0 * number) for number in range(400)]
    assert len(plan.tour) > 1
    assert sum(run.travel for run in runs) / 400 == pytest.approx(plan.forecast.travel, rel=0.1)
    assert max(run.budgeted for run in runs) <= 16
