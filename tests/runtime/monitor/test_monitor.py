import math
import random
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.monitor.policies import POLICIES
from sensorplan import InputError, Monitor


def play(monitor, rewards, slots):
    chosen = []
    for _ in range(slots):
        chosen.append(node := monitor.choose())
        if node is not None:
            monitor.update(node, rewards[node])
    return chosen


@pytest.mark.parametrize("policy", POLICIES)
@given(
    budgets=st.lists(st.integers(0, 48).map(lambda n: n / 4), min_size=1, max_size=5),
    charge=st.sampled_from(["sample", "event"]),
    recharge=st.sampled_from([0, 0.125]),
    capacity=st.sampled_from([0.5, 3, math.inf]),
    seed=st.integers(0, 1000),
)
def test_no_node_passes_its_budget_and_no_slot_is_wasted(
    policy, budgets, charge, recharge, capacity, seed
):
    draws, given_ = random.Random(seed), dict(enumerate(budgets))
    monitor = Monitor(given_, charge, policy, 50, seed, recharge=recharge, capacity=capacity)
    left = {node: min(capacity, budget) for node, budget in given_.items()}
    for _ in range(80):
        if draws.random() < 0.05:
            node, budget = draws.choice(list(left)), draws.randrange(4)
            monitor.set_budget(node, budget)
            left[node] = min(capacity, budget)
        node = monitor.choose()
        assert (node is None) == (max(left.values()) < 1)
        if node is not None:
            assert left[node] >= 1
            monitor.update(node, reward := draws.choice([0, 0.25, 1]))
            left[node] -= 1 if charge == "sample" else reward
        left = {node: min(capacity, budget + recharge) for node, budget in left.items()}
        assert {node: row.left for node, row in monitor.standings().items()} == left


@pytest.mark.parametrize("slots", [3, 6, 11, 49])
def test_a_recharge_that_floats_cannot_hold_still_buys_whole_samples(slots):
    chosen = play(Monitor({"a": 1}, recharge=1 / slots), {"a": 0}, 200 * slots)
    assert chosen == (["a"] + [None] * (slots - 1)) * 200


def test_bounded_rewards_are_scaled():
    scaled = Monitor({"a": 5, "b": 5}, "event", bounds=(10, 30))
    plain = Monitor({"a": 5, "b": 5}, "event")
    assert play(scaled, {"a": 15, "b": 20}, 40) == play(plain, {"a": 0.25, "b": 0.5}, 40)
    assert scaled.standings()["b"] == (9, 20.0, 4.5, 0.5)


def test_a_skipped_node_rests_and_is_not_scored():
    monitor = Monitor({"a": 9, "b": 9})
    monitor.skip("a", slots=3)
    assert monitor.standings()["a"] == (0, None, 0, 9)
    assert play(monitor, {"a": 1, "b": 0}, 4) == ["b", "b", "b", "a"]


def test_a_sample_counts_even_if_the_budget_was_cut_while_it_was_taken():
    monitor = Monitor({"a": 9})
    monitor.set_budget(monitor.choose(), 0)
    monitor.update("a", np.float32(1))
    assert monitor.standings()["a"] == (1, 1, 1, 0)
    assert monitor.choose() is None


@pytest.mark.parametrize("policy", ["best", "b-kl-ucb", "b-ucb1", "pd-bwk"])
def test_a_resumed_monitor_carries_on_as_the_first_would(policy):
    rewards = {"a": 0.7, "b": 0.5, "c": 0.1}
    settings = (dict.fromkeys(rewards, 120), "sample", policy, 400)
    first = Monitor(*settings, recharge=0.0625)
    play(first, rewards, 150)
    second = Monitor(*settings, recharge=0.0625, memory=first.memory())
    assert play(second, rewards, 250) == play(first, rewards, 250)


def test_memory_survives_a_change_of_nodes():
    first = Monitor({"a": 3, "gone": 3})
    play(first, {"a": 1, "gone": 0}, 6)
    second = Monitor({"new": 2, "a": 3}, memory=first.memory())
    assert second.standings() == {"new": (0, None, 0, 2), "a": (3, 1, 3, 0)}
    with pytest.raises(InputError, match="other bounds or noise"):
        Monitor({"a": 3}, noise=1, memory=first.memory())


@pytest.mark.parametrize(
    ("call", "arguments", "message"),
    [
        ("update", ("a", 1.5), "from 0 to 1, not 1.5"),
        ("update", ("a", -0.1), "from 0 to 1"),
        ("update", ("a", math.nan), "not nan"),
        ("update", ("a", None), "not None"),
        ("update", ("a", "1"), "not '1'"),
        ("update", ("z", 1), "unknown node 'z'"),
        ("update", (None, 1), "unknown node None"),
        ("update", (["a"], 1), "unknown node"),
        ("update", ("flat", 1), "no budget"),
        ("set_budget", ("a", -1), "0 or more"),
        ("set_budget", ("z", 1), "unknown node"),
        ("skip", ("a", math.nan), "slots must be"),
    ],
)
def test_a_bad_call_changes_nothing(call, arguments, message):
    monitor = Monitor({"a": 9, "b": 9, "flat": 0})
    play(monitor, {"a": 1, "b": 0}, 3)
    before = monitor.memory()
    with pytest.raises(InputError, match=message):
        getattr(monitor, call)(*arguments)
    assert monitor.memory() == before


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"budgets": {}}, "budgets must map"),
        ({"budgets": [1, 2]}, "budgets must map"),
        ({"budgets": {"a": "5"}}, "budget of node 'a'"),
        ({"budgets": dict.fromkeys(range(20_001), 1)}, "20,000"),
        ({"policy": "pd-bwk"}, "needs a horizon"),
        ({"policy": "balance-bwk"}, "needs a horizon"),
        ({"policy": "pd-bwk", "horizon": 9, "noise": 1}, "needs bounded rewards"),
        ({"policy": "kl"}, "b-kl-ucb"),
        ({"charge": "click"}, "'sample' or 'event'"),
        ({"charge": "event", "noise": 1}, "no events"),
        ({"horizon": 0}, "whole number"),
        ({"seed": None}, "seed must be"),
        ({"horizon": 2.5}, "whole number"),
        ({"horizon": "9"}, "horizon must be"),
        ({"noise": 0}, "above 0"),
        ({"noise": 1, "bounds": (0, 1)}, "not both"),
        ({"bounds": (1, 1)}, "low, high"),
        ({"recharge": math.inf}, "finite"),
        ({"recharge": {"z": 1}}, "unknown node"),
        ({"memory": b"junk"}, "memory is not"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        Monitor(**{"budgets": {"a": 1}} | settings)


@pytest.mark.parametrize("policy", POLICIES)
def test_a_node_on_mains_power_never_runs_out(policy):
    monitor = Monitor({"a": math.inf, "b": 2}, "sample", policy, 50)
    assert play(monitor, {"a": 0.5, "b": 1}, 60).count("a") >= 58


def test_a_monitor_loads_no_compiler():
    code = "import sys, sensorplan; sensorplan.Monitor({1: 1}).choose(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"numba", "scipy"} & set(loaded.stdout.split())
