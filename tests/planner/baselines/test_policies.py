"""Each baseline against a plain version of it, written from its paper, on the same draws."""

import math
from statistics import NormalDist

import numpy as np
import pytest

from planner.baselines.indices import bonus_table, playing_indices
from planner.baselines.lineup import Lineup, Setting
from planner.baselines.policies import Rule
from planner.baselines.sample import Sample
from planner.network import Network
from planner.stated.chains import chain_for
from planner.stated.problem import restate
from planner.travel import travel_costs
from runtime.draws import Draws
from runtime.priors import Dirichlet, Discrete, Normal
from runtime.spec import Budget, Node, Question, Travel

RUNS = 60
START = (0.0, 0.0)
ROUTE = Travel("plane", START, returns=True)
NODES = tuple(
    Node(f"n{k}", Normal(5 + 0.13 * k, 1.5 - 0.11 * k, 1 + 0.2 * (k % 3)), (k + 1.0, k % 2 * 2.0))
    for k in range(8)
)


def play(rule, budget, nodes=NODES, travel=ROUTE, runs=RUNS, question=None, **choices):
    network = Network("test", nodes, budget, question or Question(), travel)
    problem = restate(network, travel_costs(network), 0, origin=0.0)
    setting = Setting(rule, budget, tuple(range(len(nodes))), **choices)
    return Lineup(problem).play(setting, Sample(problem, 7, runs))


class Walk:
    """One query on the route, with normal posteriors."""

    def __init__(self, run):
        self._read = Draws([node.prior for node in NODES], 7).run(run)[1]
        self.means = [node.prior.mean for node in NODES]
        self.variances = [node.prior.sd**2 for node in NODES]
        self.at, self.walked, self.readings = START, 0.0, 0

    def way(self, k):
        return math.dist(self.at, NODES[k].at)

    def read(self, k):
        self.at, self.walked = NODES[k].at, self.walked + self.way(k)
        gain = self.variances[k] / (self.variances[k] + NODES[k].prior.noise ** 2)
        self.means[k] += gain * (self._read(k) - self.means[k])
        self.variances[k] *= 1 - gain
        self.readings += 1

    def check(self, played, run):
        assert played.named[run, 0] == np.argmax(self.means)
        assert played.sensing[run] == self.readings
        assert played.travel[run] == pytest.approx(self.walked + math.dist(self.at, START))


def test_even_polling_shares_out_every_reading():
    played = play(Rule.SWEEPS, Budget(sensing=19))
    for run in range(RUNS):
        walk = Walk(run)
        for k in range(8):
            for _ in range(2 + (k < 3)):
                walk.read(k)
        walk.check(played, run)


def test_successive_halving_pays_for_each_way_back():
    played = play(Rule.SWEEPS, Budget(sensing=24), rounds=3)
    for run in range(RUNS):
        walk, alive = Walk(run), range(8)
        for backwards in (False, True, False):
            for k in sorted(alive, reverse=backwards):
                for _ in range(8 // len(alive)):
                    walk.read(k)
            alive = sorted(alive, key=walk.means.__getitem__)[len(alive) // 2 :]
        walk.check(played, run)


@pytest.mark.parametrize(("limit", "weight", "ahead"), [(1e9, 0, 1), (30, 0.4, 1), (30, 0.4, 3)])
def test_knowledge_gradient_follows_frazier_and_keeps_the_way_home(limit, weight, ahead):
    budget, unit = Budget(sensing=15, travel=limit), NormalDist()
    played = play(Rule.KNOWLEDGE_GRADIENT, budget, fare_weight=weight, horizon=ahead)

    def score(k):
        variance = walk.variances[k]
        shift = variance / math.sqrt(variance + NODES[k].prior.noise ** 2 / ahead)
        z = -abs(walk.means[k] - max(np.delete(walk.means, k))) / shift
        gain = shift * (unit.pdf(z) + z * math.erfc(-z / math.sqrt(2)) / 2)
        return gain / (ahead + weight * walk.way(k))

    def within(k):
        return walk.walked + walk.way(k) + math.dist(NODES[k].at, START) <= limit

    for run in range(RUNS):
        walk = Walk(run)
        for _ in range(15):
            walk.read(max(filter(within, range(8)), key=score))
        walk.check(played, run)


def test_top_two_gives_half_to_the_leader_and_the_rest_to_its_rivals():
    """Russo's limit for β = 1/2. Each node's count of readings shows in the cost's digits."""
    nodes = (
        Node("leader", Normal(1.0, 0.4, 30)),
        Node("rival", Normal(0.0, 0.4, 30), cost=(1 + 1e-3,)),
        Node("hopeless", Normal(-9.0, 0.4, 30), cost=(1 + 1e-6,)),
    )
    spent = play(Rule.TOP_TWO, Budget(sensing=100.5), nodes, Travel()).sensing
    rival, hopeless = np.divmod(np.round((spent - 100) * 1e6), 1000)
    assert rival.mean() == pytest.approx(50, abs=2.5)
    assert not hopeless.any()


def test_top_two_does_as_well_as_a_plain_one():
    rng, runs, believed = np.random.default_rng(0), 400, []
    for run in range(runs):
        walk = Walk(run)
        for _ in range(16):
            tops = rng.normal(walk.means, np.sqrt(walk.variances), (40, 8)).argmax(axis=1)
            rivals = tops[tops != tops[0]]
            walk.read(rivals[0] if len(rivals) and rng.random() < 0.5 else tops[0])
        believed.append(max(walk.means))
    problem = restate(Network("test", NODES, Budget()), None, 0, origin=0.0)
    ours = play(Rule.TOP_TWO, Budget(sensing=16), runs=runs).believed * problem.scale.scale
    gaps = ours - believed
    assert abs(gaps.mean()) <= 3 * gaps.std() / math.sqrt(runs)


def test_the_ratio_index_of_one_reading_has_a_closed_form():
    """Q(λ) = p (high − λ) − λ cost / C."""
    chain = chain_for(Node("a", Discrete((0.0, 1.0), (0.9, 0.1)), cost=(2.0,)), 1)
    assert playing_indices(chain, 40)[0] == pytest.approx(0.1 / (0.1 + 2 / 40), rel=1e-3)


def test_the_ratio_index_of_a_beta_prior_matches_a_recursion():
    def excess(level, a, b, left):
        mean = a / (a + b)
        if not left:
            return max(0, mean - level)
        up, down = excess(level, a + 1, b, left - 1), excess(level, a, b + 1, left - 1)
        return max(0, mean - level, mean * up + (1 - mean) * down - level / 50)

    index = max(level for level in np.linspace(0, 1, 1001) if excess(level, 1, 2, 6) > 0)
    low, high, table = bonus_table(Node("a", Dirichlet((0.0, 1.0), (2.0, 1.0))), 6, 50)
    assert low < 1 / 3 < high
    assert 1 / 3 + table[0, 0] == pytest.approx(index, abs=0.005)


def test_the_ratio_index_reads_by_falling_index_and_stops_at_a_winner():
    """With C = 20 the indices are 0.7, 5 and 6.7."""
    chances = {"unlikely": (1.0, 0.5, 4.0), "second": (6.0, 0.5, 2.0), "first": (10.0, 0.1, 1.0)}
    nodes = tuple(
        Node(name, Discrete((0.0, high), (1 - chance, chance)), cost=(cost,))
        for name, (high, chance, cost) in chances.items()
    )
    played = play(Rule.RATIO_INDEX, Budget(sensing=20), nodes, Travel())
    draws = Draws([node.prior for node in nodes], 7)
    for run in range(RUNS):
        _, second, first = draws.run(run)[0]
        assert played.sensing[run] == (1 if first else 3 if second else 7)


def test_a_node_that_is_called_again_pays_its_wake_and_warm_up_again():
    nodes = tuple(Node(n, Normal(0, 1, 1), cost=(3.0, 1.0), wake=0.5) for n in "ab")
    played = play(Rule.SWEEPS, Budget(sensing=16), nodes, Travel("star"), rounds=2)
    # Two readings each, and then three at b, which is still warm, and three at a, which is not.
    assert (set(played.sensing), set(played.travel)) == ({4 + 4 + 3 + 5}, {1.5})


def test_the_upper_bound_rule_collects_from_the_highest_hope():
    question = Question(objective="collect")
    played = play(Rule.UPPER_BOUND, Budget(sensing=12), question=question, boldness=1.5)
    for run in range(RUNS):
        walk = Walk(run)
        for _ in range(12):
            walk.read(np.argmax(walk.means + 1.5 * np.sqrt(walk.variances)))
        walk.check(played, run)
