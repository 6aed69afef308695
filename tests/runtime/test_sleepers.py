from dataclasses import replace
from datetime import timedelta
from itertools import islice

import pytest
from msgspec import structs

import sensorplan
from firmware_sim.bench import Bench
from firmware_sim.emulation import Emulation
from firmware_sim.profiles import RADIOS
from firmware_sim.simulation import query_times, simulate
from planner.lifetime import forecast_lifetimes
from planner.network import Network
from runtime.driver import Driver
from runtime.plan import Forecast
from runtime.priors import Normal
from runtime.spec import Budget, Listen, Node, Question, Schedule, Travel
from runtime.stated.rules import BandRule, StatedRules, Stop
from runtime.station import Station
from runtime.windows import duration_notes, forecast_duration
from tests.emulated import KEYS, NOON, answer_by_read, draws_for, four_nodes, rig
from tests.networks import hand_plan

LISTEN = Listen(600.0, 2.0)
SLEEPY = hand_plan(nodes=four_nodes(listen=LISTEN), schedule=Schedule(3600.0))


def twenty(**changes):
    """Twenty sleepers. The later ones are visited only when the first ones disappoint."""
    nodes = tuple(Node(f"n{k}", Normal(20.0, 2.0, 0.5), wake=0.5, listen=LISTEN) for k in range(20))
    stop = Stop((BandRule(1),), ("a.",))
    fields = {
        "nodes": nodes,
        "tour": tuple(range(20)),
        "rules": StatedRules(0.0, 1.0, (stop,) * 20, best_edges=(22.0,)),
        "forecast": Forecast(22.0, 6.0, 3.0),
        "budget": Budget(sensing=40.0, travel=30.0),
        "schedule": Schedule(3600.0),
    }
    return hand_plan(**fields | changes)


def run(plan, queries, **faults):
    return simulate(plan, draws_for(plan), islice(query_times(plan), queries), Emulation(**faults))


def after(link):
    return NOON + timedelta(seconds=link.now())


def test_scenario_14_a_request_waits_for_the_window_and_costs_what_it_would_awake():
    driver, link = rig(SLEEPY)
    driver.query(NOON)
    link.wait_until(3600 + 100)
    outcome = driver.query(after(link))
    assert outcome.answer == answer_by_read(SLEEPY, 1, at=outcome.answer.at)
    assert 500 < outcome.duration_s < 500 + forecast_duration(SLEEPY).pass_s


def test_scenario_14_only_a_missed_window_means_lost():
    driver, link = rig(SLEEPY)
    driver.query(NOON)
    link.fleet.boards["b"].dead = True
    link.wait_until(3600)
    outcome = driver.query(after(link))
    assert (outcome.answer.silent, outcome.answer.spent.presumed) == (("b",), 0)
    assert outcome.duration_s < 10


def test_nodes_whose_windows_are_unknown_are_all_found_within_two_periods():
    plan = twenty(rules=StatedRules(0.0, 1.0, (Stop((BandRule(1),), ("a",)),) * 20))
    driver, link = rig(plan)
    for k, node in enumerate(plan.nodes):
        link.fleet.reboot(node.id, k * 137 % 600)
    link.wait_until(5000)
    outcome = driver.query(after(link))
    assert (outcome.answer.status, len(outcome.answer.visits)) == ("ok", 20)
    assert 60 < outcome.duration_s < 1260
    link.wait_until(7200)
    assert Driver(Station(plan), KEYS, link).query(after(link)).duration_s < 60


@pytest.mark.parametrize("drift_ppm", [50, 500])
def test_twenty_drifting_sleepers_finish_each_query_within_a_minute(drift_ppm):
    result = run(twenty(), 24 * 30 if drift_ppm == 50 else 48, drift_ppm=drift_ppm, delay_s=0.01)
    assert result.longest_s < 60
    assert result.overruns == 0
    assert result.degraded + result.no_data <= (0 if drift_ppm == 50 else 2)


def test_the_forecast_lifetime_is_within_a_tenth_of_the_metered_one():
    nodes = tuple(structs.replace(node, battery=5000.0, idle=5.0) for node in twenty().nodes)
    network = Network("sleepy", nodes, Budget(sensing=20.0), travel=Travel("star"))
    network = replace(network, schedule=Schedule(3600.0))
    plan = sensorplan.plan(network)
    metered = run(plan, 24 * 30, drift_ppm=50, delay_s=0.01).lifetime_days
    assert forecast_lifetimes(network, plan).plan.days == pytest.approx(metered, rel=0.1)


def test_lost_frames_rarely_cost_a_window():
    result = run(twenty(), 200, drift_ppm=50, loss=0.3, delay_s=0.01)
    assert (result.overruns, result.no_data) == (0, 0)
    assert result.degraded < 20
    assert result.duration_s < 60


def test_a_node_that_rebooted_is_found_again_between_queries():
    bench, times = Bench(SLEEPY, draws_for(SLEEPY)), query_times(SLEEPY)
    bench.query(next(times))
    bench.fleet.reboot("a", 250.0)
    outcomes = [bench.query(next(times)).outcome for _ in range(3)]
    assert [outcome.answer.silent for outcome in outcomes] == [("a",), (), ()]
    assert max(outcome.duration_s for outcome in outcomes) < 10


def test_upkeep_is_charged_to_the_batteries_as_metered():
    plan = twenty()
    bench = Bench(plan, draws_for(plan), Emulation(drift_ppm=50))
    upkeep = sum(bench.query(at_s).outcome.upkeep for at_s in islice(query_times(plan), 48))
    meters, batteries = bench.fleet.meters, bench.driver.station.accounts.batteries
    assert upkeep == 0.5 * sum(meter.upkeep for meter in meters.values()) > 0
    assert {name: b.spent for name, b in batteries.items()} == {
        n: m.used for n, m in meters.items()
    }


def test_a_jump_of_the_wall_clock_loses_no_node():
    driver, link = rig(SLEEPY)
    driver.query(NOON)
    for hour in (1, 2):
        link.wait_until(3600 * hour - 1234)
        outcome = driver.query(after(link) + timedelta(seconds=1234))
        assert outcome.answer.status == "ok"
    assert outcome.duration_s < 10


def test_the_deadline_holds_when_the_window_is_too_far_off():
    plan = hand_plan(nodes=SLEEPY.nodes, question=Question(deadline_s=30.0))
    driver, link = rig(plan)
    driver.query(NOON)
    link.wait_until(700)
    outcome = driver.query(after(link))
    assert (outcome.answer.status, outcome.duration_s) == ("no_data", 0)
    link.wait_until(1200)
    assert driver.query(after(link)).answer.status == "ok"


def test_windows_are_packed_to_meet_a_deadline():
    plan = twenty(question=Question(deadline_s=15.0))
    result = run(plan, 50, drift_ppm=50, delay_s=0.01)
    assert result.longest_s <= forecast_duration(plan).pass_s <= 15
    assert result.degraded + result.no_data == 0


def test_the_forecast_warns_of_a_schedule_that_misses_the_windows():
    assert duration_notes(twenty()) == ("A query takes at most 41 s from its first window.",)
    assert "wait up to 600 s" in duration_notes(twenty(schedule=Schedule(900.0)))[1]


def test_listening_and_sleep_are_metered():
    bench, radio = Bench(SLEEPY, draws_for(SLEEPY), Emulation(radio="cc2420")), RADIOS["cc2420"]
    bench.fleet.advance(86_399.0)
    meter, listening_s = bench.fleet.meters["d"], 599 + 143 * 2
    assert meter.listening_s == pytest.approx(listening_s)
    assert meter.used == pytest.approx(
        listening_s * radio.listening_w + (86_399 - listening_s) * radio.sleeping_w
    )
