"""Guha and Munagala's guarantees, held against brute force over all adaptive policies."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from planner.network import Network
from planner.planning import plan
from planner.stated.chains import binned, chain_for
from planner.stated.paper import balance, paper_problem, single_arm
from planner.stated.surplus import surplus
from planner.travel import travel_costs
from runtime.errors import InputError
from runtime.priors import Beta, Dirichlet, Discrete, Normal
from runtime.spec import Budget, Node, Question, Travel
from tests.planner.stated import brute

EPSILON = 0.01


def paper_network(seed, *args, **question):
    """The paper has budgets C and L, so a drawn `total` is split between them."""
    network = brute.random_network(seed, *args, **question)
    total = network.budget.total
    return replace(network, budget=Budget(total // 2 + 1, total / 2)) if total else network


def gain(node, seen, penalty, capacity):
    """Lemma 3.2's recursion, within the budget."""

    @cache
    def value(seen, paid):
        best, due = max(0.0, brute.reward(node, seen) - penalty), brute.cost(node, seen)
        if paid + due <= capacity and (ahead := brute.outcomes(node, seen)):
            onward = sum(p * value(brute.after(node, seen, x), paid + due) for x, p in ahead)
            best = max(best, onward - penalty * due / capacity)
        return best

    return value(seen, 0.0)


def richest_tour(network, prizes):
    return max(sum(prizes[i] for i in tour) for tour in brute.tours(network))


@pytest.mark.parametrize("seed", range(30))
def test_figure_1_earns_a_third_of_the_adaptive_optimum(seed):
    network = paper_network(seed)
    made = plan(network, "paper")
    found, sensing, travel = brute.enumerated(made)
    assert found >= (1 / 3 - EPSILON) * brute.adaptive_optimum(network, visited_only=True)
    assert (made.expected, made.forecast.sensing) == pytest.approx((found, sensing), abs=1e-6)
    assert made.forecast.travel == pytest.approx(travel, abs=1e-6)


@pytest.mark.parametrize("seed", range(5, 13))
def test_figure_1_earns_a_third_where_not_querying_does_not(seed):
    network = brute.random_network(seed, ("rare",), size=5)
    nodes = tuple(replace_cost(node) for node in network.nodes)
    network = Network("rare", nodes, Budget(4.0 + seed % 2, 5.0), travel=Travel("star"))
    optimum = brute.adaptive_optimum(network, visited_only=True)
    assert max(node.prior.mean for node in nodes) < (1 / 3 - EPSILON) * optimum
    assert brute.enumerated(plan(network, "paper"))[0] >= (1 / 3 - EPSILON) * optimum


def replace_cost(node):
    return Node(node.id, node.prior, node.at, (1.0,), node.wake)


@pytest.mark.parametrize("seed", range(15))
def test_lemma_4_1_every_penalty_bounds_the_optimum(seed):
    network = paper_network(seed)
    problem, capacity = paper_problem(network, travel_costs(network), 0), network.budget.sensing
    optimum, scale = brute.adaptive_optimum(network, visited_only=True), problem.scale.scale
    for penalty in (0.0, 0.05, 0.2, 0.5, 1.0):
        level = np.array([penalty / scale])
        ours = scale * surplus(problem, level, level[0] / capacity)[:, 0]
        exact = [gain(node, (), penalty, capacity) for node in network.nodes]
        reached = problem.depths > 0
        assert ours[reached] == pytest.approx(np.array(exact)[reached], abs=1e-6)
        assert 2 * penalty + richest_tour(network, ours) >= optimum - 1e-6


@pytest.mark.parametrize("seed", range(15))
def test_lemma_4_2_the_best_tour_earns_the_penalty(seed):
    network = paper_network(seed, ("beta", "discrete"))
    problem, budget = paper_problem(network, travel_costs(network), 0), network.budget
    level, _ = balance(problem, budget.sensing, budget.travel or math.inf, np.ones(4))
    penalty = level * problem.scale.scale
    prizes = [gain(node, (), penalty, budget.sensing) for node in network.nodes]
    assert richest_tour(network, prizes) == pytest.approx(penalty, rel=EPSILON)


@pytest.mark.parametrize("cost", [(1.0,), (3.0, 1.0, 0.5)])
@pytest.mark.parametrize("penalty", [0.35, 0.45, 0.5])
def test_lemma_4_3_amortised_reward_is_true_reward(penalty, cost):
    node, capacity = Node("a", Beta(1.0, 1.5), cost=cost, max_readings=6), 60.0
    chain = chain_for(Node("a", Dirichlet((0.0, 1.0), (1.5, 1.0)), cost=cost), 6)
    upfront, advantage = single_arm(chain, penalty, penalty / capacity)

    def follow(seen):
        """Return the true reward, and what plays and the choice earn when amortised."""
        mean = brute.reward(node, seen)
        state = np.flatnonzero((chain.taken == len(seen)) & np.isclose(chain.reward, mean))[0]
        if advantage[state] <= 0:
            return np.array([mean, penalty]) * (mean >= penalty)
        onward = sum(p * follow((*seen, x)) for x, p in brute.outcomes(node, seen))
        return onward + np.array([0.0, penalty * brute.cost(node, seen) / capacity])

    true, amortised = follow(())
    assert advantage[0] > 0
    assert upfront == pytest.approx(gain(node, (), penalty, capacity))
    assert upfront + amortised == pytest.approx(true)


@pytest.mark.parametrize("seed", range(6))
def test_the_top_two_earn_a_third_of_the_optimum(seed):
    network = paper_network(seed, top=2)
    made = plan(network, "paper")
    found = brute.enumerated(made)[0]
    assert found >= (1 / 3 - EPSILON) * brute.adaptive_optimum(network)
    assert abs(made.expected - found) <= 4 * made.forecast.error + 1e-6


@pytest.mark.parametrize("seed", range(15))
def test_figure_2_earns_its_share_of_what_can_be_collected(seed):
    network = paper_network(seed, ("beta", "discrete"), objective="collect")
    network = replace(network, nodes=tuple(map(replace_cost, network.nodes)))
    made = plan(network, "paper")
    found = brute.enumerated(made)[0]
    share = 1 / 12 if network.travel.model == "none" else 1 / 32
    assert found >= share * brute.adaptive_optimum(network)
    assert made.expected == pytest.approx(found, abs=1e-6)


def test_figure_2_spends_the_second_half_on_the_node_chosen():
    nodes = tuple(Node(name, Discrete((0.0, 1.0), (0.9, 0.1))) for name in "abc")
    made = plan(Network("n", nodes, Budget(20.0), Question(objective="collect")), "paper")
    scripts = [script for _, _, script in brute.paths(made)]
    assert [("a", 0.0), *[("b", 1.0)] * 11] in scripts


def test_binning_keeps_the_mean_or_rounds_up():
    prior = Dirichlet(tuple(k / 99 for k in range(100)), (0.02,) * 100)
    kept, raised = (Dirichlet(*binned(prior, 12, up)[:2]) for up in (False, True))
    assert 2 < len(kept.values) < 10
    assert kept.mean == pytest.approx(0.5)
    assert 0.5 < raised.mean <= 0.5 + 0.5 / len(raised.values) + 0.01


def test_only_rewards_from_zero_up_get_a_proven_share():
    def notes(prior):
        network = Network("n", (Node("a", prior), Node("b", prior)), Budget(4.0))
        return " ".join(plan(network, "paper").forecast.notes)

    assert "proven" in notes(Beta(1.0, 1.0))
    assert "proven" not in notes(Normal(20.0, 1.0, 1.0))


@pytest.mark.parametrize(
    ("budget", "objective", "cost", "cause"),
    [
        (Budget(average=4.0), "select", (1.0,), "fixed budget C"),
        (Budget(total=4.0), "select", (1.0,), "cannot split `total`"),
        (Budget(travel=4.0), "collect", (1.0,), "`sensing` budget to halve"),
        (Budget(4.0), "collect", (2.0, 1.0), "constant, positive cost"),
    ],
)
def test_what_the_paper_does_not_define_is_refused_by_name(budget, objective, cost, cause):
    nodes = (Node("a", Beta(1.0, 1.0), cost=cost, wake=0.5),)
    network = Network("n", nodes, budget, Question(objective=objective), Travel("star"))
    with pytest.raises(InputError, match=cause):
        plan(network, "paper")
