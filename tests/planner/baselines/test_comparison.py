import math
from dataclasses import replace
from types import SimpleNamespace

import pytest

from benchmarks.generated import write_network
from planner.baselines.comparison import compare
from planner.baselines.scores import need
from planner.baselines.trials import Trial
from planner.network import Network
from runtime.priors import Discrete, Normal
from runtime.spec import Budget, Node, Question, Travel
from sensorplan import load_network
from tests.networks import FOUR_NODES

TWINS = tuple(Node(name, Normal(3.0, 2.0, 4.0), wake=0.25) for name in "ab")


def scores(network, **options):
    comparison = compare(network, (1,), **options)
    return {score.method: score for score in (*comparison.extremes, *comparison.stated.scores)}


def twins_regret(readings):
    """The greater of two equal normals has the mean sd / √π, for truths and estimates alike."""
    return 2 * (1 - math.sqrt(readings / (readings + 4))) / math.sqrt(math.pi)


@pytest.mark.parametrize("find", ["highest", "lowest"])
def test_polling_two_equal_nodes_matches_the_closed_form(find):
    network = Network("twins", TWINS, Budget(sensing=12), Question(find), Travel("star"))
    found = scores(network, runs=2048)
    for method, each in [("no query", 0), ("poll everything", 1), ("even polling", 6)]:
        score = found[method]
        assert score.regret == pytest.approx(twins_regret(each), abs=3 * score.error)
        assert score.error < 0.04
        assert (score.sensing, score.travel) == (2 * each, 0.5 * bool(each))


def test_plans_and_baselines_see_the_same_draws():
    """With one reading in all, of the one uncertain node, every method gives the same answers."""
    nodes = (Node("sure", Normal(0.0, 0.0, 1.0)), Node("unsure", Normal(0.0, 1.0, 1.0)))
    found = scores(Network("test", nodes, Budget(sensing=1)), runs=200)
    assert found["best"].regret > 0
    for method in ("even polling", "knowledge gradient"):
        assert (found[method].behind, found[method].behind_error) == (0, 0)


@pytest.mark.parametrize("sign", [1, -1])
def test_sums_are_in_the_readings_unit_and_the_right_way_up(sign):
    nodes = tuple(Node(str(k), Discrete((sign * k,), (1.0,))) for k in (3.0, 5.0))
    question = Question("highest" if sign > 0 else "lowest", objective="collect")
    found = scores(Network("test", nodes, Budget(sensing=10), question), runs=16)
    assert found["poll everything"].collected == pytest.approx(8 * sign)
    assert found["poll everything"].behind == pytest.approx(42)
    for method in ("greedy", "upper bound", "Thompson", "best"):
        assert found[method].collected == pytest.approx(50 * sign)


def test_alarms_are_scored_against_the_truth():
    nodes = (Node("a", Discrete((-2.0, 0.0, 5.0), (0.3, 0.3, 0.4))),)
    found = scores(
        Network("test", nodes, Budget(sensing=1), Question("lowest", alarm=0.0)), runs=64
    )
    rates = {name: (score.missed_alarms, score.false_alarms) for name, score in found.items()}
    assert (rates["no query"], rates["poll everything"]) == ((1, 0), (0, 0))


def test_faults_and_batteries_are_left_out_for_all_alike():
    network = Network("twins", TWINS, Budget(sensing=6))
    frail = tuple(Node(n.id, n.prior, wake=n.wake, valid=(2.0, 4.0), battery=9.0) for n in TWINS)
    assert scores(replace(network, nodes=frail), runs=64) == scores(network, runs=64)


@pytest.mark.parametrize(
    ("kind", "model", "query", "budget"),
    [
        ("normal", "none", {"top": 2}, {"sensing": 12}),
        ("beta", "mesh", {"find": "lowest"}, {"sensing": 12, "travel": 25}),
        ("dirichlet", "star", {}, {"total": 14}),
        ("discrete", "globe", {}, {"sensing": 4, "travel": 1500}),
        ("states", "matrix", {}, {"sensing": 9, "travel": 1500}),
        ("normal", "plane", {"objective": "collect"}, {"sensing": 12, "travel": 900}),
    ],
)
def test_every_baseline_keeps_every_budget_and_learns(tmp_path, kind, model, query, budget):
    network = load_network(write_network(tmp_path, 8, kind, model, 1, query, budget))
    trial = Trial(network, 0, 256)
    truths = trial.truths()

    def found(runs):
        return runs.collected.mean() if "objective" in query else truths[range(256), runs.named.T]

    for name, runs in trial.baselines(network.budget).items():
        spent = {
            "sensing": runs.sensing,
            "travel": runs.travel,
            "total": runs.sensing + runs.travel,
        }
        for account, limit in budget.items():
            assert spent[account].max() <= limit * (1 + 1e-12), name
        if name != "ratio index":  # It may choose at once.
            assert found(runs).mean() > found(trial.extremes["no query"]).mean(), name


def test_under_an_average_the_gradient_saves_for_hard_queries():
    trial = Trial(Network("four", FOUR_NODES, Budget(average=6), travel=Travel("star")), 0, 2048)
    runs = trial.baselines(trial.network.budget)["knowledge gradient"]
    spent = runs.sensing + runs.travel
    assert spent.max() > 9
    assert spent.mean() <= 6.3


def test_a_second_process_changes_nothing():
    network = Network("four", FOUR_NODES, Budget(sensing=6))
    alone, shared = (compare(network, (1, 2), runs=32, parallel=both) for both in (False, True))
    assert alone == shared


def test_the_budget_for_a_regret_is_found_beyond_the_range_asked_for():
    network = Network("twins", TWINS, Budget(sensing=2))
    needs = compare(network, (1,), regret=twins_regret(6), runs=1024).needs(twins_regret(6))
    assert needs["even polling"].spent == pytest.approx(12, rel=0.35)
    assert needs["best"].relation == "about"


@pytest.mark.parametrize(
    ("regret", "relation", "multiple"),
    [(0.9, "at most", 1), (0.4, "about", 2), (0.2, "about", 4), (0.1, "more than", 4)],
)
def test_a_need_lies_on_a_power_law(regret, relation, multiple):
    curve = [(m, SimpleNamespace(method="x", regret=0.8 / m, spent=10 * m)) for m in (1, 4)]
    found = need(curve, regret)
    assert found.relation == relation
    assert (found.multiple, found.spent) == pytest.approx((multiple, 10 * multiple))
