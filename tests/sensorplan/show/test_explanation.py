"""What `show` says must be what the station does."""

import math
from statistics import NormalDist

import pytest
from msgspec.structs import replace

import sensorplan
from runtime.plan import Forecast
from runtime.priors import Normal
from runtime.spec import Budget, Node, Question, Travel
from runtime.stated.rules import BandRule, StatedRules, Stop
from sensorplan.show.explanation import explain
from tests.networks import FOUR_NODES, hand_plan


def readings_taken(plan, node, readings):
    """Count a node's readings in a query. The others read what they are expected to."""
    given = iter(readings)
    means = {other.id: other.prior.mean for other in plan.nodes}
    taken = []

    def read(name):
        taken.append(name)
        return next(given) if name == node else means[name]

    sensorplan.Station(plan).query(read)
    return taken.count(node)


@pytest.mark.parametrize("find", ["highest", "lowest"])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_pictured_band_is_where_the_node_reads_on(find, count):
    question = Question(find)
    rule = BandRule(5, question.sign * 21.0, lows=(-9, -14, -20, -20), highs=(30, 22, 7, 7))
    plan = hand_plan(question=question, rules=StatedRules(0, 1, (Stop((rule,), ("a",), 0.1),) * 3))
    band = explain(plan).stops[0].figures[0]
    for side, inward in ((band.lows, 1), (band.highs, -1)):
        for nudge, goes_on in ((0.002, True), (-0.002, False)):
            # The prior is 21, worth a quarter of a reading; the earlier readings are 21 too.
            last = 21 + (side[count - 1] + inward * nudge - 21) * (0.25 + count)
            taken = readings_taken(plan, "a", [21.0] * (count - 1) + [last] + [21.0] * 5)
            assert (taken > count) == goes_on


def test_a_rule_in_words():
    # Evidence of ±12.5 units of 0.1, over 1.25 readings' weight, is an estimate within 1.
    first, second, _ = explain(hand_plan()).stops
    assert first.rule.endswith("go on if its estimate is between 20.00 and 22.00.")
    assert second.rule == (
        "Read up to 4 times. After the first, go on if its estimate is between 1.00 below and"
        " 1.00 above the best so far (taken as 21.00 at worst)."
    )


def test_a_stop_is_skipped_where_its_words_say():
    first = Stop((BandRule(1),), ("a",))
    later = Stop((BandRule(1),), ("a.", "a.", "."))
    rules = StatedRules(0, 1, (first, later, later), spent_edges=(3.0, 6.0), best_edges=(24.0,))
    plan = hand_plan(rules=rules)
    stop = explain(plan).stops[1]
    assert (
        "Skip it if the best so far is above 24.00, or if 6 is already spent on sensing."
        in stop.rule
    )
    assert stop.figures[-1].limits == [[1, 0], [1, 0], [0, 0]]
    for estimate, visited in ((23.9, True), (24.1, False)):
        reading = 21 + (estimate - 21) * 1.25
        answer = sensorplan.Station(plan).query(lambda name, a=reading: a if name == "a" else 20)
        assert (len(answer.visits) > 1) == visited


def test_each_node_left_out_has_its_own_reason():
    rival = Normal(21.5, 2, 1)
    nodes = (
        *FOUR_NODES,
        Node("known", Normal(5, 0, 1)),
        Node("dear", rival, cost=(50.0,)),
        Node("far", rival),
        Node("outbid", rival, wake=3.0),
    )
    reasons = explain(hand_plan(nodes=nodes, unreachable=(5, 6))).left_out
    assert list(reasons) == [3, 4, 5, 6, 7]
    assert reasons[3].endswith("is under 1%.")
    assert "known to be 5.00" in reasons[4]
    assert reasons[5] == "One reading costs 50, and the budget is 12."
    assert "out of reach" in reasons[6]
    told = int(reasons[7].split(", is ")[1].split("%")[0]) / 100
    assert told == pytest.approx(1 - NormalDist(21.5, 2).cdf(22.1), abs=0.05)
    assert "4 for a first reading" in reasons[7]


def test_a_detour_is_the_cheapest_way_to_add_the_node():
    places = [(0, 30), (0, 90), (80, 90), (40, 120)]
    nodes = [replace(FOUR_NODES[0], id=str(i), at=at) for i, at in enumerate(places)]
    plan = hand_plan(nodes=tuple(nodes), travel=Travel("plane", (0, 0)), budget=Budget(12, 200))
    explanation = explain(plan)
    assert [stop.leg for stop in explanation.stops] == [30, 60, 80]
    assert f"a detour of {2 * math.hypot(40, 30) - 80:.0f} m" in explanation.left_out[3]


def test_a_plan_with_no_visits_explains_every_node():
    plan = hand_plan(tour=(), rules=StatedRules(0, 1, ()), forecast=Forecast(21, 0, 0))
    assert list(explain(plan).left_out) == [0, 1, 2, 3]
