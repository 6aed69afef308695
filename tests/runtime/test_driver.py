import math
from random import Random

import msgspec
import numpy as np
import pytest

from firmware_sim.emulation import Emulation
from firmware_sim.fleet import Fleet
from firmware_sim.signals import Replay
from runtime.caller import Caller
from runtime.contacts import Contacts
from runtime.driver import Driver, Hooks, Patience
from runtime.node import frames
from runtime.priors import Normal
from runtime.spec import Budget, Node, Question, Travel
from runtime.stated.rules import BandRule, StatedRules, Stop
from runtime.station import Station
from tests.emulated import (
    KEYS,
    NOON,
    TABLED,
    Scripted,
    Tap,
    answer_by_read,
    draws_for,
    four_nodes,
    readings_taken,
    rig,
)
from tests.networks import FOUR_NODES, hand_plan

ROOMY = Budget(sensing=40.0, travel=20.0)
ROUTE = hand_plan(
    nodes=tuple(
        msgspec.structs.replace(node, wake=0.0, at=(float(x), 0.0))
        for x, node in enumerate(FOUR_NODES)
    ),
    travel=Travel("plane", start=(0.0, 0.0), returns=True),
)


def once(test):
    """Return a filter that drops the first frame for which `test` holds."""
    dropped = []
    return lambda frame: bool(dropped) or not test(frame) or dropped.append(frame)


def is_report(frame):
    return frame[0] == frames.REPORT


@pytest.mark.parametrize("plan", [hand_plan(), TABLED, ROUTE], ids=["star", "states", "route"])
def test_frames_give_the_same_answer_and_spending_as_read(plan):
    driver, link = rig(plan)
    answers = [driver.query(NOON).answer for _ in range(30)]
    assert answers == [answer_by_read(plan, run) for run in range(30)]
    metered = sum(meter.sensing for meter in link.fleet.meters.values())
    assert metered == sum(answer.spent.sensing for answer in answers)


def test_a_visit_is_one_request_and_one_reply_of_at_most_51_bytes():
    driver, link = rig()
    driver.query(NOON)
    del link.sent[:], link.received[:]
    driver.query(NOON)
    assert [len(frame) for _, frame in link.sent] == [51] * 3
    assert [len(frame) for frame in link.received] == [50] * 3


def test_frames_that_arrive_twice_and_late_bring_one_set_of_samples():
    plan = hand_plan(budget=ROOMY)
    driver, link = rig(plan, duplicates=1.0, delay_s=0.4, jitter_s=0.6)
    answers = [driver.query(NOON).answer for _ in range(20)]
    expected = [answer_by_read(plan, run) for run in range(20)]
    assert [a.estimates for a in answers] == [a.estimates for a in expected]
    assert readings_taken(link) == sum(a.spent.sensing for a in expected)
    assert sum(a.spent.travel for a in answers) > sum(a.spent.travel for a in expected)


def test_a_lost_reply_costs_one_wake_and_no_readings():
    driver, link = rig()
    link.inward = once(is_report)
    spent, clean = driver.query(NOON).answer.spent, answer_by_read(hand_plan()).spent
    assert (spent.sensing, spent.travel, spent.presumed) == (clean.sensing, clean.travel + 0.5, 0)
    assert readings_taken(link) == clean.sensing


def test_a_reboot_between_queries_costs_nothing():
    driver, link = rig(delay_s=0.01)
    driver.query(NOON)
    link.fleet.reboot("a", link.now())
    link.wait_until(60)
    outcome = driver.query(NOON)
    assert (outcome.answer, outcome.refusals) == (answer_by_read(hand_plan(), 1), 1)


@pytest.mark.parametrize(("sensing", "silent"), [(40.0, ()), (7.0, ("a",))])
def test_readings_that_a_reboot_swallowed_are_presumed_spent(sensing, silent):
    driver, link = rig(hand_plan(budget=Budget(sensing=sensing)))
    link.inward = once(lambda frame: is_report(frame) and not link.fleet.reboot("a", link.now()))
    answer = driver.query(NOON).answer
    assert (answer.spent.presumed, answer.silent) == (4.0, silent)
    assert answer.spent.sensing < readings_taken(link) <= answer.spent.sensing + 4 <= sensing


@pytest.mark.parametrize("budget", [Budget(sensing=4.0, travel=3.0), Budget(total=6.0)])
def test_a_node_that_has_just_died_does_not_use_up_the_query(budget):
    driver, link = rig(hand_plan(budget=budget))
    driver.query(NOON)
    link.fleet.boards["a"].dead = True
    answer = driver.query(NOON).answer
    assert (answer.status, answer.silent[0], answer.spent.presumed) == ("degraded", "a", 0)
    assert answer.visits[1].count > 0


def test_a_silent_node_gets_fewer_attempts_until_it_returns():
    driver, link = rig(hand_plan(budget=ROOMY), dead=("a",))
    assert [driver.query(NOON).attempts - 2 for _ in range(5)] == [8, 8, 4, 2, 2]
    link.fleet.boards["a"].dead = False
    assert driver.query(NOON).answer.status == "ok"


def test_silence_from_node_after_node_shortens_the_wait_and_is_told_at_once():
    told = []
    hooks = Hooks(silent=lambda name: told.append((name, len(link.sent))))
    driver, link = rig(hand_plan(budget=ROOMY), driver_options={"hooks": hooks}, loss=1.0)
    driver.query(NOON)
    assert told == [("a", 8), ("b", 16), ("c", 20)]


def test_an_outage_never_looks_like_an_answer():
    answer = rig(loss=1.0)[0].query(NOON).answer
    assert (answer.status, answer.chosen) == ("no_data", ())
    assert answer.spent.travel <= 4


def test_nothing_is_sent_before_the_counters_are_reserved():
    saved = []
    hooks = Hooks(reserve=lambda _: saved.append((len(link.sent), driver.contacts.counter)))
    driver, link = rig(driver_options={"hooks": hooks})
    driver.query(NOON)
    sent = len(link.sent)
    driver.query(NOON)
    assert saved == [(0, 16), (sent, 32)]


def test_saved_contacts_spare_a_new_plan_the_greetings_whatever_the_rosters_order():
    driver, link = rig()
    driver.query(NOON)
    contacts = msgspec.json.decode(msgspec.json.encode(driver.contacts), type=Contacts)
    plan = hand_plan(nodes=FOUR_NODES[::-1], tour=(3, 2, 1))
    del link.sent[:]
    outcome = Driver(Station(plan), KEYS, link, contacts).query(NOON)
    assert (outcome.answer.status, len(link.sent)) == ("ok", 3)


def test_a_station_that_lost_its_state_or_shares_the_nodes_always_gets_fresh_readings():
    plan = hand_plan()
    resident, link = rig(plan)
    for run in range(12):
        driver = resident if run % 3 == 0 else Driver(Station(plan), KEYS, link)
        link.wait_until(link.now() + 60)
        assert driver.query(NOON).answer == answer_by_read(plan, run)


def test_replayed_and_forged_replies_change_no_answer():
    plan, rng = hand_plan(), Random(0)
    driver, link = rig(plan)
    for _ in range(3):
        driver.query(NOON)
    old = list(link.received)
    junk = [frame[:3] + rng.randbytes(rng.randrange(60)) for frame in old * 5]
    junk += [frame[:20] + b"\x7f" + frame[21:] for frame in old] + [b"", b"\xff"]
    link.outward = lambda _: not link.injected.extend(old + junk)
    for run, station in ((3, driver), (4, Driver(Station(plan), KEYS, link))):
        outcome = station.query(NOON)
        assert outcome.answer == answer_by_read(plan, run)
        assert outcome.ignored >= len(junk)


def test_recorded_replies_alone_give_no_answer():
    driver, link = rig()
    driver.query(NOON)
    old = list(link.received)
    link.outward = lambda _: link.injected.extend(old[::-1])
    assert Driver(Station(hand_plan()), KEYS, link).query(NOON).answer.status == "no_data"


def replies(fleet, frame, now_s):
    fleet.post(frame, now_s)
    return [delivery.frame for delivery in iter(lambda: fleet.collect(math.inf), None)]


def test_replayed_requests_make_no_node_sample_even_after_a_reboot():
    driver, link = rig()
    for _ in range(3):
        driver.query(NOON)
    taken = readings_taken(link)
    for reboot in (False, True):
        for name, frame in link.sent:
            if reboot:
                link.fleet.reboot(name, 100.0)
            assert replies(link.fleet, frame, 100.0)
    assert readings_taken(link) == taken


class Twins(Tap):
    """A second board answers to the id `b`."""

    def __init__(self, fleet, twin):
        super().__init__(fleet)
        self.twin = twin

    def send(self, node_id, frame):
        super().send(node_id, frame)
        if self.twin:
            self.injected += replies(self.twin, frame, self.now())


def test_two_nodes_that_share_an_id_are_named_until_one_is_removed():
    plan = hand_plan()
    twin = Fleet(plan.nodes[1:2], KEYS, Replay(np.array([[20.0]])), seed=1)
    link = Twins(Fleet(plan.nodes, KEYS, draws_for(plan)), twin)
    driver = Driver(Station(plan), KEYS, link)
    for _ in range(3):
        outcome = driver.query(NOON)
        assert (outcome.clashes, outcome.answer.status) == (("b",), "degraded")
    link.twin = None
    assert driver.query(NOON).clashes == ()


def test_reboots_are_never_taken_for_a_clash():
    driver, _ = rig(hand_plan(budget=ROOMY), reboots=0.2, duplicates=0.5, loss=0.2, jitter_s=2.0)
    assert not any(driver.query(NOON).clashes for _ in range(300))


def test_two_ids_that_share_an_address_do_not_clash():
    seen = {}
    pair = next(
        (seen[address], name)
        for name in (f"n{k}" for k in range(10_000))
        if seen.setdefault(address := frames.address_of(name), name) != name
    )
    renamed = [
        msgspec.structs.replace(node, id=id) for node, id in zip(FOUR_NODES, pair, strict=False)
    ]
    plan = hand_plan(nodes=(*renamed, *FOUR_NODES[2:]))
    outcome = rig(plan)[0].query(NOON)
    assert (outcome.answer, outcome.clashes) == (answer_by_read(plan), ())


@pytest.mark.parametrize("junk", [122.153, 85.0, -127.0, math.nan, math.inf])
@pytest.mark.parametrize("before", [[], [21.0]])
def test_a_dying_sensor_is_a_fault_and_not_the_winner(junk, before):
    driver, _ = rig(signals=Scripted([*before, junk], [24.0] * 4, [19.0] * 4))
    answer = driver.query(NOON).answer
    assert (answer.chosen, answer.status) == (("b",), "degraded")
    first = answer.visits[0]
    assert (first.fault, first.count, first.spent.sensing) == (True, len(before), len(before) + 1)


@pytest.mark.parametrize("edge", [0.1, -0.1, 101_325.3, 1e-50, 7.0])
def test_a_reading_on_the_edge_of_valid_is_good(edge):
    for valid in ((edge, 1e300), (-1e300, edge)):
        node = Node("a", Normal(0.0, 1.0, 1.0), valid=valid)
        link = Tap(Fleet([node], KEYS, Replay(np.array([[edge]]))))
        assert Caller(KEYS, link).read(node, 4) == pytest.approx(edge, abs=1e-4)


def test_the_deadline_holds_and_marks_the_answer():
    plan = hand_plan(question=Question(deadline_s=2.5), budget=ROOMY)
    outcome = rig(plan, dead=("b",))[0].query(NOON)
    assert outcome.duration_s == pytest.approx(2.5)
    assert ([v.node for v in outcome.answer.visits], outcome.answer.status) == (
        ["a", "b"],
        "degraded",
    )


def test_a_query_stopped_before_any_visit_has_no_data():
    driver, link = rig(driver_options={"hooks": Hooks(stopping=lambda: True)})
    assert (driver.query(NOON).answer.status, link.sent) == ("no_data", [])


def test_slow_readings_are_waited_for_without_a_retry():
    stop = Stop((BandRule(4),), ("a",))
    plan = hand_plan(nodes=four_nodes(reading_s=5.0), rules=StatedRules(0.0, 1.0, (stop,) * 3))
    outcome = rig(plan)[0].query(NOON)
    assert (outcome.attempts, outcome.duration_s) == (3, 60)


def test_a_collector_is_told_each_stop_and_waits_there_for_a_set_time():
    stops = []
    hooks = Hooks(heading=lambda name: stops.append((name, link.now())))
    options = {"hooks": hooks, "patience": Patience(stop_s=100.0)}
    driver, link = rig(ROUTE, driver_options=options, dead=("b",))
    link.outward = lambda _: link.now() >= 70
    answer = driver.query(NOON).answer
    assert stops == [("a", 0), ("b", 70), ("c", 170)]
    assert (answer.silent, answer.spent.travel) == (("b",), 4)


def test_a_bad_emulation_names_its_key():
    with pytest.raises(ValueError, match="loss is a chance"):
        Emulation(loss=30)
