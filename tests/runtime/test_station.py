"""Queries through `Station.query`, on a plan whose rules can be followed by hand."""

import math
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.stats import norm

from runtime.spec import Budget, Question, Travel
from runtime.station import Station
from tests.files import refusal
from tests.networks import FOUR_NODES, hand_plan


def ask(plan, **sensors):
    """A list gives a node's readings, the last repeating. Return the answer and the calls made."""
    calls = Counter()

    def read(name):
        readings = sensors[name] if isinstance(sensors[name], list) else [sensors[name]]
        calls[name] += 1
        return readings[min(calls[name], len(readings)) - 1]

    return Station(plan).query(read), calls


def test_the_answer_is_the_conjugate_posterior():
    answer, calls = ask(hand_plan(), a=23.0, b=19.0, c=17.0)
    (best,), sd = answer.estimates, math.sqrt(1 / (1 / 4 + 1))
    assert calls == {"a": 1, "b": 1, "c": 1}
    assert (answer.status, answer.chosen, answer.runner_up.node) == ("ok", ("a",), "b")
    assert (best.value, best.source, best.age_s) == (pytest.approx(22.6), "read", 0)
    assert (best.low, best.high) == pytest.approx(norm.interval(0.9, 22.6, sd))
    assert best.chance == pytest.approx(norm.cdf((22.6 - 19.3) / sd / math.sqrt(2)), abs=0.02)
    assert (answer.spent.sensing, answer.spent.travel) == (3, 1.5)


def test_a_close_rival_is_read_again_and_the_level_to_beat_moves():
    assert ask(hand_plan(), a=26.0, b=25.6, c=21.0)[1] == {"a": 1, "b": 4, "c": 1}


def test_an_unread_node_can_be_named():
    (best,) = ask(hand_plan(), a=[8.5], b=[7.5], c=[7.0])[0].estimates
    assert best.node == "a"
    nodes = (*FOUR_NODES[:3], replace(FOUR_NODES[0], id="d"))
    (best,) = ask(hand_plan(nodes=nodes), a=17.0, b=17.0, c=17.0)[0].estimates
    assert (best.node, best.value, best.source, best.age_s) == ("d", 21, "inferred", None)


@pytest.mark.parametrize(
    ("budget", "expected"),
    [
        (Budget(sensing=5.0), {"a": 4, "b": 1}),
        (Budget(travel=1.0), {"a": 4, "b": 4}),
        (Budget(total=7.0), {"a": 4, "b": 2}),
        (Budget(sensing=0.0), {}),
    ],
)
def test_each_budget_cuts_the_query_short(budget, expected):
    assert ask(hand_plan(budget=budget), a=21.0, b=21.0, c=21.0)[1] == expected


def test_three_tenths_pay_for_three_readings_at_a_tenth():
    nodes = tuple(replace(node, cost=(0.1,)) for node in FOUR_NODES)
    assert ask(hand_plan(nodes=nodes, budget=Budget(sensing=0.3)), a=21.0)[1] == {"a": 3}


def test_a_collector_keeps_enough_to_get_home():
    nodes = tuple(replace(n, at=(k + 1.0, 0.0), wake=0.0) for k, n in enumerate(FOUR_NODES))
    travel = Travel("plane", start=(0.0, 0.0), returns=True)
    answer, calls = ask(hand_plan(nodes=nodes, travel=travel, budget=Budget(12, 5)), a=18, b=18)
    assert (list(calls), answer.spent.travel) == (["a", "b"], 4)


def test_an_average_is_never_overdrawn_by_more_than_the_plan_allows():
    station = Station(hand_plan(budget=Budget(average=4.0), overdraft=10.0))
    spent = [station.query(lambda _: 21.0).spent.total for _ in range(30)]
    assert spent[0] == 13.5
    assert all(sum(spent[:n]) <= 4 * n + 10 + 1e-9 for n in range(31))


def test_a_silent_node_is_asked_once_and_cannot_win():
    answer, calls = ask(hand_plan(), a=None, b=18.0, c=17.0)
    assert (answer.status, answer.silent, answer.chosen) == ("degraded", ("a",), ("b",))
    assert (calls["a"], answer.spent.sensing) == (1, 2)


def test_an_outage_is_no_answer():
    answer = ask(hand_plan(), a=None, b=math.nan, c=122.0)[0]
    assert (answer.status, answer.chosen, answer.silent) == ("no_data", (), ("a", "b", "c"))
    assert answer.spent.sensing == 2


def test_a_surprise_is_confirmed_flagged_and_kept():
    answer, calls = ask(hand_plan(), a=18.0, b=50.0, c=18.0)
    assert (calls["b"], answer.chosen, answer.flagged) == (2, ("b",), ("b",))
    assert (answer.estimates[0].flagged, answer.runner_up.node) == (True, "a")


def test_a_surprise_that_is_not_repeated_does_not_win():
    answer = ask(hand_plan(), a=23.0, b=[50.0, 18.0], c=18.0)[0]
    assert (answer.chosen, answer.flagged) == (("a",), ("b",))


@pytest.mark.parametrize(
    ("reading", "alarm", "doubt"), [(25.1, True, False), (24.9, False, True), (18.0, False, False)]
)
def test_only_a_reading_raises_the_alarm(reading, alarm, doubt):
    answer = ask(hand_plan(question=Question(alarm=25.0)), a=reading, b=18.0, c=18.0)[0]
    assert (answer.alarm, answer.doubt) == (alarm, doubt)
    chance = norm.sf(25, (21 / 4 + reading) / 1.25, math.sqrt(0.8))
    assert answer.alarm_chance == pytest.approx(chance, abs=0.02)


@pytest.mark.parametrize("number", [np.float16, np.float32, np.int8, Decimal, Fraction])
def test_any_kind_of_number_is_a_reading(number):
    answer = ask(hand_plan(), a=number(23), b=number(19), c=number(17))[0]
    assert answer.estimates[0].value == pytest.approx(22.6)


def test_the_time_is_a_datetime_in_the_plans_zone_or_unix_seconds():
    station, noon = (
        Station(hand_plan(timezone="Europe/Paris")),
        datetime(2025, 1, 1, 12, tzinfo=UTC),
    )
    for at in (noon, datetime(2025, 1, 1, 13), noon.timestamp(), np.int64(noon.timestamp())):
        assert station.query(lambda _: 20.0, at).at == noon
    assert "datetime" in refusal(station.query, lambda _: 20.0, "noon")


def test_a_station_needs_a_plan_and_not_its_path():
    assert "load_plan" in refusal(Station, "plan.json")
