"""Batteries: the forecast by hand, and the station's steering against a count of its calls."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from planner.lifetime import FirstDeath, allowances, forecast_lifetimes, senders
from planner.network import Link, Network
from runtime.errors import InputError
from runtime.priors import Normal
from runtime.spec import DAY_S, Budget, Node, Schedule, Travel
from sensorplan import Station, plan
from tests.histories import START_S, ask, named, network_of, noise, weather

HOURLY, DAYS = Schedule(3600), 15
VALUES = weather(240 + 24 * DAYS, 10, 3)
PAST, LATER = VALUES[:240], VALUES[240:]
LASTING = Budget(lifetime_s=DAYS * DAY_S)


def field(budget=LASTING, travel=None, **keys):
    return network_of(PAST, budget, lambda _: keys, schedule=HOURLY, travel=travel or Travel())


def calls(answers):
    return Counter(visit.node for answer in answers for visit in answer.visits)


def test_an_allowance_is_what_idling_leaves_for_each_query():
    network = field(battery=150.0, idle=6.0, recharge=2.0)
    assert allowances(network) == pytest.approx([(150 / 15 - 6 + 2) / 24] * 10)


def test_idle_draw_alone_can_rule_the_lifetime_out():
    with pytest.raises(InputError, match="idle draw alone empties n0 in 12 days"):
        plan(field(battery=120.0, idle=10.0))


def test_the_forecast_names_the_first_to_die_beside_polling_and_pushing():
    network = field(Budget(average=6), Travel("star"), battery=960.0, idle=12.0, wake=1.0)
    past, later = np.split(noise(48 * DAYS, 10), 2)
    network = replace(network, history=network_of(past, network.budget).history)
    weak = Node("n3", battery=480.0, idle=12.0, wake=1.0)
    network = replace(network, nodes=(*network.nodes[:3], weak, *network.nodes[4:]))
    made = plan(network)
    lives = forecast_lifetimes(network, made)
    assert lives.polling_all == FirstDeath("n3", 480 / (12 + 24 * 2))
    assert lives.wake_and_push == FirstDeath("n3", 480 / (12 + 24 * 1.5))
    used = calls(ask(Station(made), later, len(past)))
    metered = min(node.battery / (12 + 2 * used[node.id] / DAYS) for node in network.nodes)
    assert lives.plan.days == pytest.approx(metered, rel=0.2)
    assert "n3 dies first, after 8 days" in " ".join(made.forecast.notes)


def test_every_battery_lasts_and_is_put_to_use():
    answers = ask(Station(plan(field(battery=105.0, idle=1.0))), LATER, 240)
    used, before_the_end = calls(answers), calls(answers[:-24])
    assert 75 <= max(used.values()) <= 105 - DAYS
    assert max(before_the_end.values()) < 105 - DAYS - 1
    rotation = [row[(3 * k + np.arange(3)) % 10].max() for k, row in enumerate(LATER)]
    best = LATER.max(axis=1).mean()
    assert best - named(answers, LATER).mean() < (best - np.mean(rotation)) / 2


def test_a_recharge_keeps_a_small_battery_going():
    answers = ask(Station(plan(field(battery=12.0, recharge=6.0))), LATER, 240)
    level = dict.fromkeys(calls(answers), 12.0)
    for answer in answers:
        used = calls([answer])
        level = {name: min(12.0, held - used[name] + 6 / 24) for name, held in level.items()}
        assert min(level.values()) >= 0
    assert max(calls(answers).values()) > 4 * DAYS


def test_a_changed_battery_is_used_again():
    made = plan(field(battery=40.0))
    favourite, later_calls = made.order[0], []
    for change in (False, True):
        station = Station(made)
        ask(station, LATER[:300], 240)
        if change:
            station.accounts.replace_battery(favourite, START_S + 540 * 3600)
        later_calls.append(calls(ask(station, LATER[:360], 540))[favourite])
    assert later_calls[0] <= 15 < 25 <= later_calls[1] <= 40


def test_forwarding_drains_the_forwarder_which_still_lasts():
    links = (Link("base", "n0", 1.0), *(Link("n0", f"n{k}", 0.5) for k in range(1, 10)))
    network = replace(field(battery=900.0, travel=Travel("mesh", start_id="base")), links=links)
    # Each try over a link of 0.5 both ways succeeds once in four.
    assert senders(network)[4] == {4: 4.0, 0: 4.0 + 1.0}
    answers = ask(Station(plan(network)), LATER, 240)
    own, everyone = calls(answers)["n0"], calls(answers).total()
    assert 600 < 2 * own + 5 * (everyone - own) <= 900


def test_stated_priors_keep_a_lifetime_too():
    nodes = tuple(Node(f"n{k}", Normal(-k / 4, 1, 0.5), battery=180.0) for k in range(6))
    made = plan(Network("stated", nodes, LASTING, schedule=HOURLY))
    rows = np.random.default_rng(0).normal(-np.arange(6) / 4, 1, (24 * DAYS, 6))
    answers, readings = ask(Station(made), rows, 0), Counter()
    for answer in answers:
        readings.update({visit.node: visit.count for visit in answer.visits})
    assert 150 <= max(readings.values()) <= 180
    assert named(answers, rows).mean() > rows[:, 0].mean() + 0.35
