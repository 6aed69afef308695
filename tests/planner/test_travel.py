import math

import numpy as np
import pytest

from planner.mesh import Mesh
from planner.network import CostMatrix, Link, Network
from planner.travel import travel_costs
from runtime.errors import InputError
from runtime.spec import Budget, Node, Travel

INF = math.inf
# Hops cost 1/(0.5·1) = 2, 1/(0.5·0.5) = 4 and 1. The direct way to b costs 25. Nothing hears d.
LINKS = (
    *(Link("base", "a", 0.5), Link("a", "base", 1.0)),
    *(Link("a", "b", 0.5), Link("b", "a", 0.5)),
    *(Link("base", "b", 0.2), Link("b", "base", 0.2)),
    *(Link("a", "repeater", 1.0), Link("repeater", "a", 1.0)),
    *(Link("repeater", "c", 1.0), Link("c", "repeater", 1.0)),
    *(Link("c", "d", 0.9), Link("d", "c", 0.0)),
)


def network(travel, nodes="abcd", **more):
    nodes = tuple(Node(node) if isinstance(node, str) else node for node in nodes)
    return Network("test", nodes, Budget(), travel=travel, **more)


def placed(travel, *places):
    return travel_costs(network(travel, [Node(str(at), at=at) for at in places]))


def test_without_travel_every_node_with_a_prize_is_visited():
    costs = travel_costs(network(Travel()))
    assert costs.best_tour([1, 0, 3, 2], 0.0, 0) == [2, 3, 0]
    assert (costs.length([0, 1, 2]), costs.prize_bound([1, 0, 3, 2], 0.0)) == (0, 6)


def test_a_star_pays_each_wake_and_packs_better_than_by_ratio():
    nodes = [Node("a", wake=0.2), Node("b", wake=0.1), Node("c", wake=0.15)]
    costs = travel_costs(network(Travel("star"), nodes))
    assert costs.length([2, 0]) == pytest.approx(0.35)
    assert sorted(costs.best_tour([4, 2, 3.5], 0.3, 0)) == [0, 1]  # 0.1 + 0.2 > 0.3 in floats.
    assert costs.prize_bound([4, 2, 3.5], 0.3) == 6


@pytest.mark.parametrize(("returns", "whole", "within_20"), [(False, 14, [0, 1]), (True, 24, [1])])
def test_a_plane_charges_metres_and_the_way_home(returns, whole, within_20):
    costs = placed(Travel("plane", (1, 1), returns=returns, per_metre=2), (4, 1), (4, 5))
    assert costs.solo.tolist() == [6 * (1 + returns), 10 * (1 + returns)]
    assert (costs.length([0, 1]), costs.length([])) == (whole, 0)
    assert costs.best_tour([1, 2], 20, 0) == within_20


def test_height_counts():
    assert placed(Travel("plane", (0, 0, 0)), (2, 3, 6)).solo.tolist() == [7]


def test_the_globe_charges_great_circles():
    degree = 2 * math.pi * 6_371_000 / 360
    costs = placed(Travel("globe", (0, 179.5), geographic=True), (0, -179.5), (90, 0), (60, -0.5))
    assert costs.solo == pytest.approx([degree, 90 * degree, 120 * degree], rel=1e-5)


def test_a_matrix_is_closed_under_shortest_ways_and_keeps_its_direction():
    given = [
        [0, 0, INF, 9, INF],
        [5, 0, 1, INF, INF],
        [INF, INF, 0, 2, INF],
        [1, INF, INF, 0, INF],
        [1, 1, 1, 1, 0],
    ]
    matrix = CostMatrix(("home", "a", "gate", "b", "c"), np.array(given))
    travel = Travel("matrix", start_id="home", returns=True)
    costs = travel_costs(network(travel, "bac", matrix=matrix))
    assert costs.table([1, 0]).tolist() == [[0, 0, 3], [4, 0, 3], [1, 1, 0]]
    assert costs.solo.tolist() == [4, 4, INF]
    assert costs.best_tour([1, 1, 1], INF, 0) == [1, 0]
    assert costs.prize_bound([1, 1, 1], INF) == 2


def test_a_mesh_charges_round_trips_by_the_best_way():
    costs = travel_costs(network(Travel("mesh", start_id="base", per_packet=0.5), links=LINKS))
    assert costs.tolls.tolist() == [2, 6, 4, INF]
    assert (costs.length([1, 2]), costs.notes) == (10, ())
    assert [node.wake for node in costs.for_plan([1])["nodes"][:3]] == [2, 6, 4]
    assert 3 not in costs.best_tour([1, 1, 1, 1], INF, 0)


def test_a_relay_pays_from_node_to_node_and_through_the_stops_it_skips():
    costs = travel_costs(network(Travel("mesh", start_id="base", relay=True), links=LINKS))
    assert costs.length([0, 1, 2]) == 2 + 4 + 6 + 4
    assert costs.table([1, 2])[0].tolist() == [0, 6, 4]
    assert costs.legs([1, 2])[0].tolist() == [0, 6, 12]


def test_forwarders_pay_for_both_directions():
    mesh = Mesh(network(Travel("mesh", start_id="base"), links=LINKS))
    assert mesh.transmitters(1) == {0: 2 + 4, 1: 4}
    assert mesh.transmitters(2) == {0: 2 + 1, 2: 1}


def test_a_link_listed_one_way_is_mirrored_with_a_note():
    links = (Link("a", "base", 0.5),)
    costs = travel_costs(network(Travel("mesh", start_id="base"), "a", links=links))
    assert costs.tolls.tolist() == [8]
    assert "one way only" in costs.notes[0]


def test_a_station_that_reaches_no_node_is_named():
    with pytest.raises(InputError, match="no node can be reached from the mesh's station 'base'"):
        travel_costs(network(Travel("mesh", start_id="base"), links=(Link("a", "b", 1.0),)))


@pytest.mark.parametrize("size", [10, 60])
def test_a_route_fits_its_limit_and_stays_under_the_bound(size):
    rng = np.random.default_rng(size)
    costs = placed(Travel("plane", (0, 0), returns=True), *map(tuple, rng.random((size, 2))))
    prizes = rng.random(size) - 0.1
    tour = costs.best_tour(prizes, 2.5, 0)
    assert prizes[tour].min() > 0
    assert costs.length(tour) <= 2.5
    assert 1 - 1e-12 <= costs.prize_bound(prizes, 2.5) / prizes[tour].sum() <= 2
