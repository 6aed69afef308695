"""Each policy's lazy choice against its rule, written out in full with no caching."""

import math
import random
from collections import Counter

import pytest
from scipy.optimize import brentq
from scipy.special import rel_entr

from sensorplan import Monitor

RATES = dict(enumerate([0.6, 0.55, 0.3, 0.05, 0.0, 0.0]))
SLOTS = 700


def kl_index(mean, limit):
    def excess(q):
        return rel_entr(mean, q) + rel_entr(1 - mean, 1 - q) - limit

    return brentq(excess, mean, 1 - 1e-15) if mean < 1 and excess(1 - 1e-15) > 0 else 1.0


def index(policy, node, n, horizon, charge, recharge, noise):
    if not node.samples:
        return math.inf
    if policy == "b-ucb1":
        return node.mean + (2 * noise if noise else 1) * math.sqrt(2 * math.log(n) / node.samples)
    level = math.log(n) + 3 * math.log(max(1, math.log(n)))
    if policy == "best":
        slots = horizon - n + 1 if horizon and n <= horizon else n - 1
        plays = node.left + recharge * slots
        if charge == "event":
            plays /= (node.spent + 1) / (node.samples + 1)
        variance = 0.25 if noise else node.mean * (1 - node.mean)
        stake = min(plays, slots) / node.samples * (1 + variance * node.samples)
        level = 1.1 * math.log(1 + stake / math.cbrt(len(RATES)))
    if noise:
        return node.mean + noise * math.sqrt(2 * level / node.samples)
    return kl_index(node.mean, level / node.samples)


@pytest.mark.parametrize(
    ("policy", "horizon"), [("b-kl-ucb", None), ("b-ucb1", None), ("best", None), ("best", 600)]
)
@pytest.mark.parametrize(
    ("charge", "budget", "recharge", "noise"),
    [("sample", 200, 0, None), ("event", 1, 0.125, None), ("sample", 0, 0.25, 0.5)],
)
def test_the_available_node_with_the_highest_index_is_chosen(
    policy, horizon, charge, budget, recharge, noise
):
    draws = random.Random(1)
    budgets = dict.fromkeys(RATES, budget)
    monitor = Monitor(budgets, charge, policy, horizon, recharge=recharge, noise=noise)
    for n in range(1, SLOTS):
        if n % 97 == 0:
            monitor.set_budget(draws.randrange(len(RATES)), draws.choice([0, 40]))
        indices = {
            name: index(policy, node, n, horizon, charge, recharge, noise)
            for name, node in monitor.standings().items()
            if node.left >= 1
        }
        chosen = monitor.choose()
        if not indices:
            assert chosen is None
            continue
        assert indices[chosen] >= max(indices.values()) - 1e-8
        rate = RATES[chosen]
        monitor.update(chosen, draws.gauss(rate, noise) if noise else draws.random() < rate)


@pytest.mark.parametrize(("charge", "budget"), [("sample", 250), ("event", 120)])
def test_pd_bwk_follows_algorithm_3(charge, budget):
    draws, size = random.Random(2), len(RATES)
    monitor = Monitor(dict.fromkeys(RATES, budget), charge, "pd-bwk", SLOTS)
    c_rad = math.log(SLOTS * size * (size + 1))
    epsilon = math.sqrt(math.log(size + 1) / budget)
    prices = dict.fromkeys([*RATES, "time"], 1.0)
    for n in range(SLOTS):
        costs, uses, standings = {}, {}, monitor.standings()
        chosen = monitor.choose()
        if n < size:
            assert standings[chosen].samples == 0
        else:
            for name, node in standings.items():
                radius = math.sqrt(c_rad * node.mean / node.samples) + c_rad / node.samples
                uses[name] = 1 if charge == "sample" else max(0, node.mean - radius)
                if node.left >= 1:
                    price = prices["time"] + prices[name] * uses[name]
                    costs[name] = price / min(1, node.mean + radius)
            assert costs[chosen] == pytest.approx(min(costs.values()), rel=1e-12)
            prices[chosen] *= (1 + epsilon) ** uses[chosen]
            prices["time"] *= 1 + epsilon
        monitor.update(chosen, draws.random() < RATES[chosen])


def test_balance_bwk_spreads_the_best_budgets_over_the_horizon():
    rewards = {"a": 0.9, "b": 0.6, "c": 0.3, "d": 0.0}
    monitor = Monitor(
        {"a": 4000, "b": 8000, "c": 20_000, "d": 20_000}, "sample", "balance-bwk", 20_000
    )
    counts = Counter()
    for slot in range(12_000):
        node = monitor.choose()
        monitor.update(node, rewards[node])
        counts[node] += slot >= 2000
    shares = {node: count / 10_000 for node, count in counts.items()}
    assert shares == pytest.approx({"a": 0.2, "b": 0.4, "c": 0.4, "d": 0}, abs=0.02)


@pytest.mark.parametrize("policy", ["best", "b-kl-ucb", "b-ucb1", "balance-bwk", "pd-bwk"])
def test_the_order_of_the_nodes_leaks_nothing(policy):
    budgets = dict.fromkeys("abcd", 9)
    firsts = Counter(Monitor(budgets, "sample", policy, 9, seed).choose() for seed in range(200))
    assert all(30 <= firsts[node] <= 70 for node in budgets)
