"""The default method on tiny networks, where every policy and every path can be listed."""

import random
from dataclasses import replace
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planner.planning import plan
from planner.stated.paper import refusal
from runtime.plan import Plan
from runtime.planfile import parse, to_bytes, to_json
from runtime.spec import Budget
from runtime.station import Station
from tests.planner.stated import brute

QUESTIONS = [{}, {"find": "lowest"}, {"objective": "collect"}]
networks = st.builds(
    lambda seed, question: brute.random_network(seed, **question),
    st.integers(1000, 10**6),
    st.sampled_from(QUESTIONS),
)


@pytest.mark.parametrize("question", QUESTIONS, ids=str)
@pytest.mark.parametrize("seed", range(25))
def test_it_is_within_1_percent_of_the_best_fixed_order_and_its_forecast_is_exact(seed, question):
    network = brute.random_network(seed, **question)
    made, sign = plan(network), network.question.sign
    found, sensing, travel = brute.enumerated(made)
    optimum = brute.fixed_order_optimum(network)
    assert sign * found >= optimum - 0.01 * abs(optimum)
    assert (made.expected, made.forecast.sensing) == pytest.approx((found, sensing), abs=1e-6)
    assert made.forecast.travel == pytest.approx(travel, abs=1e-6)
    if not refusal(network):
        assert sign * found >= sign * brute.enumerated(plan(network, "paper"))[0] - 1e-6


@pytest.mark.parametrize("question", [*QUESTIONS, {"top": 2}], ids=str)
@pytest.mark.parametrize("seed", range(100, 108))
def test_no_adaptive_policy_passes_the_bound(seed, question):
    kinds = ("beta", "dirichlet", "discrete", "rare") + ("states",) * ("objective" not in question)
    network = brute.random_network(seed, kinds, **question)
    assert network.question.sign * plan(network).bound >= brute.adaptive_optimum(network) - 1e-7


@pytest.mark.parametrize("seed", range(6))
def test_the_top_two_come_close_to_the_adaptive_optimum(seed):
    network = brute.random_network(seed, top=2)
    made = plan(network)
    found = brute.enumerated(made)[0]
    assert found >= 0.99 * brute.adaptive_optimum(network)
    assert abs(made.expected - found) <= 4 * made.forecast.error + 1e-6


@given(networks, st.sampled_from(["best", "paper"]))
def test_every_path_keeps_the_budgets_and_the_order(network, method):
    made = plan(network, "best" if refusal(network) else method)
    for _, answer, script in brute.paths(made):
        sensing, travel = brute.spending(network, script)
        places = [made.order.index(name) for name, _ in script]
        assert brute.within(network, sensing, travel)
        assert places == sorted(places)
        assert answer.spent.sensing == pytest.approx(sensing)


@given(networks)
def test_json_and_bytes_decide_alike(network):
    made = plan(network)
    forms = made, parse(to_json(made), Plan), parse(to_bytes(made), Plan)
    first, *others = ([(a.chosen, s) for _, a, s in brute.paths(form)] for form in forms)
    assert others == [first, first]


@pytest.mark.parametrize("question", QUESTIONS, ids=str)
@pytest.mark.parametrize("seed", range(5))
def test_an_average_budget_holds_in_the_mean(seed, question):
    network = brute.random_network(seed, ("beta", "discrete"), **question)
    made = plan(replace(network, budget=Budget(total=7.0, average=3.5)))
    if made.overdraft:
        spent, slack = sum(brute.enumerated(made)[1:]), 1e-6
    else:
        station, rng = Station(made), random.Random(0)
        worlds = (
            {node.id: brute.sensor(node.prior, rng) for node in made.nodes} for _ in range(1000)
        )
        answers = (station.query(lambda name, w=world: w[name][1]()) for world in worlds)
        spent, slack = fmean(answer.spent.total for answer in answers), 0.1
    assert spent <= 3.5 + 1e-9
    assert made.forecast.spent == pytest.approx(spent, abs=slack)
