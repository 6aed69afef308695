import random

import pytest

from sensorplan import Monitor

RATES = (0.3, 0.25, 0.2, 0.15, 0.1)


def caught(monitor, correlation, slots=6000):
    """Each node keeps its state with chance `correlation`, and otherwise draws it afresh."""
    draws, states, total = random.Random(0), [False] * len(RATES), 0
    for _ in range(slots):
        states = [
            state if draws.random() < correlation else draws.random() < rate
            for state, rate in zip(states, RATES, strict=True)
        ]
        node = monitor.choose()
        monitor.update(node, states[node])
        total += states[node]
    return total


def plenty(**settings):
    return Monitor(dict.fromkeys(range(len(RATES)), 1e9), **settings)


def test_following_spells_beats_even_the_best_single_node():
    assert caught(plenty(), 0.9) > 1.5 * max(RATES) * 6000


@pytest.mark.parametrize(("correlation", "low", "high"), [(0, 0, 0), (0.6, 0.3, 0.6)])
def test_persistence_errs_low_and_outlasts_a_restart(correlation, low, high):
    caught(monitor := plenty(), correlation)
    assert low <= plenty(memory=monitor.memory())._bandit.persistence <= high
    assert plenty(policy="b-kl-ucb", memory=monitor.memory())._bandit.persistence == 0


def test_rounding_in_a_steady_reward_is_no_spell():
    monitor = Monitor({"a": 999})
    for _ in range(999):
        monitor.update("a", 0.1)
    assert monitor._bandit.persistence == 0
