"""Plans for networks too large to enumerate, held against closed forms and fresh simulation."""

import math
import random
from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from planner.network import Network
from planner.planning import plan
from runtime.errors import InputError
from runtime.planfile import to_bytes
from runtime.priors import Beta, Dirichlet, Normal
from runtime.spec import Budget, Node, Question, Travel
from runtime.station import Station
from tests.networks import FOUR_NODES
from tests.planner.stated.brute import sensor

FOUR = Network("four", FOUR_NODES, Budget(12.0, 4.0), travel=Travel("star"))


def field(size, budget, model="none", prior=None, **question):
    rng = random.Random(size)
    nodes = tuple(
        Node(
            f"n{k}",
            prior or Normal(rng.gauss(5, 0.5), rng.uniform(0.7, 1.3), rng.uniform(1, 2)),
            at=(rng.uniform(0, 10), rng.uniform(0, 10)),
            wake=0.5 * (model == "star"),
        )
        for k in range(size)
    )
    travel = Travel(model, start=(5.0, 5.0) if model == "plane" else None)
    return Network("field", nodes, budget, Question(**question), travel)


def trial(made, runs, evenly=0):
    """Return each query's regret and spending: of the plan, or of reading all nodes `evenly`."""
    station, rng, top, records = Station(made), random.Random(1), made.question.top, []
    for _ in range(runs):
        world = {node.id: sensor(node.prior, rng) for node in made.nodes}
        if evenly:
            sums = {name: sum(read() for _ in range(evenly)) for name, (_, read) in world.items()}
            chosen, spent = sorted(sums, key=sums.get)[-top:], evenly * len(world)
        else:
            answer = station.query(lambda name, world=world: world[name][1]())
            chosen, spent = answer.chosen, answer.spent.total
        best = sorted(truth for truth, _ in world.values())[-top:]
        records.append((np.mean(best) - np.mean([world[name][0] for name in chosen]), spent))
    return np.array(records).T


def agrees(forecast, samples, error=0.0):
    return abs(forecast - samples.mean()) <= 4 * math.hypot(
        samples.std() / len(samples) ** 0.5, error
    )


def test_one_reading_against_a_known_rival_matches_the_closed_form():
    nodes = (Node("sure", Normal(3.0, 0.0, 1.0)), Node("open", Normal(3.0, 2.0, 1.5)))
    made = plan(Network("pair", nodes, Budget(1.0)))
    moved = 2.0**2 / math.hypot(2.0, 1.5)
    assert made.order == ("open",)
    assert made.expected == pytest.approx(3 + moved / math.sqrt(2 * math.pi), abs=0.003)
    assert made.forecast.ideal == pytest.approx(3 + 2 / math.sqrt(2 * math.pi), abs=0.003)
    assert made.expected - 0.003 <= made.bound <= made.forecast.ideal


@pytest.mark.parametrize(
    "network",
    [
        field(10, Budget(20.0, 18.0), "plane"),
        field(10, Budget(total=30.0), "plane"),
        field(10, Budget(average=25.0), "plane"),
        field(12, Budget(total=24.0), "star"),
        field(12, Budget(average=20.0), "star"),
        field(12, Budget(24.0), top=3),
    ],
    ids=["route", "route total", "route average", "star total", "star average", "top 3"],
)
def test_the_forecast_is_true(network):
    made = plan(network)
    regrets, spent = trial(made, 1500)
    assert agrees(made.forecast.regret, regrets, made.forecast.error)
    assert made.forecast.spent == pytest.approx(spent.mean(), rel=0.04)
    assert spent.max() <= (network.budget.total or math.inf) + 1e-9
    assert spent.mean() <= 1.01 * (network.budget.average or math.inf)
    assert made.expected - 4 * made.forecast.error <= made.bound


@pytest.mark.parametrize(
    "prior",
    [Normal(0.0, 1.0, 3.0), Beta(1.5, 3.0), Dirichlet(tuple(map(float, range(20))), (0.3,) * 20)],
    ids=["normal", "beta", "dirichlet"],
)
def test_a_long_budget_beats_even_polling(prior):
    made = plan(field(8, Budget(320.0), prior=prior))
    regrets = trial(made, 600)[0]
    assert agrees(made.forecast.regret, regrets, made.forecast.error)
    assert regrets.mean() < 0.8 * trial(made, 600, evenly=40)[0].mean()


@pytest.mark.parametrize(
    ("factor", "shift"), [(1.8, 32.0), (1e-4, 0.0), (250.0, -1e5), (-1.0, 7.0)]
)
def test_another_unit_changes_no_decision(factor, shift):
    network = field(9, Budget(20.0, 3.0), "star")
    nodes = tuple(
        structs.replace(
            node, prior=Normal(p.mean * factor + shift, p.sd * abs(factor), p.noise * abs(factor))
        )
        for node in network.nodes
        if (p := node.prior)
    )
    question = Question("highest" if factor > 0 else "lowest")
    ours, theirs = plan(network), plan(replace(network, nodes=nodes, question=question))

    def decisions(made, convert):
        station, rng = Station(made), random.Random(0)
        answers = (station.query(lambda _: convert(rng.gauss(5, 2))) for _ in range(100))
        return [(a.chosen, [(v.node, v.count) for v in a.visits]) for a in answers]

    assert decisions(theirs, lambda x: x * factor + shift) == decisions(ours, float)
    assert theirs.expected == pytest.approx(ours.expected * factor + shift)


def test_the_same_network_and_seed_give_the_same_bytes():
    network = field(12, Budget(20.0, 18.0), "plane", top=2)
    assert to_bytes(plan(network, seed=3)) == to_bytes(plan(network, seed=3))


def test_a_hopeless_node_is_left_out():
    assert sorted(plan(FOUR).order) == ["a", "b", "c"]


def test_a_node_out_of_reach_is_named():
    dear = Node("dear", Normal(21.0, 2.0, 1.0), wake=5.0)
    made = plan(replace(FOUR, nodes=(*FOUR_NODES, dear)))
    assert "dear" not in made.order
    assert made.forecast.notes == ("Out of reach, or too dear to read within budget: dear.",)


@pytest.mark.parametrize("method", ["best", "paper"])
def test_a_budget_too_small_for_any_reading_says_so(method):
    made = plan(replace(FOUR, budget=Budget(0.5, 4.0)), method)
    answer = Station(made).query(lambda name: pytest.fail(f"{name} was read"))
    assert "too small for any reading" in made.forecast.notes[0]
    assert (answer.chosen, answer.estimates[0].source) == (("a",), "inferred")
    assert (made.expected, made.forecast.spent) == pytest.approx((21.0, 0.0))


def test_a_route_with_no_travel_budget_is_still_short():
    line = tuple(Node(f"n{x}", Normal(x % 3 / 4, 1.0, 1.0), at=(x, 0.0)) for x in range(1, 11))
    made = plan(Network("line", line, Budget(30.0), travel=Travel("plane", start=(0.0, 0.0))))
    assert made.forecast.travel <= 21


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [((FOUR, "fast"), "method"), ((FOUR, "best", -1), "seed"), (("network.yaml",), "load_network")],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        plan(*arguments)


@pytest.mark.parametrize("top", [4, 30])
def test_a_large_top_beats_even_polling(top):
    size = 3 * top
    made = plan(field(size, Budget(4.0 * size), prior=Normal(0.0, 1.0, 2.0), top=top))
    runs = 1600 // top
    assert trial(made, runs)[0].mean() < 0.85 * trial(made, runs, evenly=4)[0].mean()


@pytest.mark.parametrize("prior", [Normal(0.0, 1.0, 0.2), Beta(1.0, 1.0)], ids=["normal", "beta"])
def test_an_average_on_a_route_does_as_well_as_the_same_cap(prior):
    free, capped = (
        plan(field(7, Budget(**{name: 9.0}), "plane", prior)) for name in ("average", "total")
    )
    assert free.forecast.spent <= 9
    assert free.expected >= capped.expected - 1e-3


def test_an_average_below_one_visit_reads_now_and_then():
    made = plan(replace(FOUR, budget=Budget(average=0.6)))
    regrets, spent = trial(made, 3000)
    unread = trial(plan(replace(FOUR, budget=Budget(0.0))), 3000)[0]
    assert 0.55 < spent.mean() <= 0.6
    assert agrees(made.forecast.regret, regrets, made.forecast.error)
    assert regrets.mean() < 0.9 * unread.mean()
