import zlib
from dataclasses import replace
from itertools import islice
from random import Random

import pytest

from firmware_sim.bench import Bench
from firmware_sim.emulation import Emulation
from firmware_sim.link import EmulatedLink
from firmware_sim.mesh import MeshFleet
from firmware_sim.simulation import query_times, simulate
from runtime.driver import Driver
from runtime.node import frames
from runtime.relay.slices import Walk, cut_slices
from runtime.spec import Budget, Question
from runtime.station import Station
from tests.emulated import KEYS, NOON, Scripted, answer_by_read, draws_for, readings_taken
from tests.relays import SKIPPING, layout, mesh_network, mesh_plan, same


class Air(MeshFleet):
    """Records what nodes send of their own accord. `carries(node_id, frame)` may drop it."""

    def __init__(self, *parts):
        self.frames, self.carries = [], lambda name, frame: True
        super().__init__(*parts)

    def post(self, frame, now_s, node_id=None):
        self.frames.append((node_id, frame))
        super().post(frame, now_s, node_id)

    def _relayed(self, board, frame):
        self.frames.append((board.node.id, frame))
        if self.carries(board.node.id, frame):
            super()._relayed(board, frame)


def relay(signals=None, plan_changes=None, **changes):
    network = mesh_network(**changes)
    plan = mesh_plan(network, **plan_changes or {})
    fleet = Air(layout(network), plan.nodes, KEYS, signals or draws_for(plan), Emulation(), 0, 0.0)
    link = EmulatedLink(fleet)
    return Driver(Station(plan), KEYS, link), link


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"question": Question(find="lowest", top=2, alarm=18.0)},
        {"question": Question(alarm=23.0), "budget": Budget(sensing=5.0)},
        {"budget": Budget(travel=6.5)},
        {"budget": Budget(total=13.0)},
        {"plan_changes": {"rules": SKIPPING}},
    ],
)
def test_a_relayed_query_finds_and_spends_what_read_does(changes):
    driver, _ = relay(**changes)
    for run in range(60):
        same(driver.query(NOON).answer, answer_by_read(driver.station.plan, run))


def test_only_the_launch_and_the_result_touch_the_station_and_all_fit_51_bytes():
    driver, link = relay()
    driver.query(NOON)
    assert max(len(frame) for _, frame in link.fleet.frames) == 51
    del link.fleet.frames[:]
    assert driver.query(NOON).upkeep == 0
    kinds = [frame[0] for _, frame in link.fleet.frames]
    assert kinds == [frames.LAUNCH, *[frames.PASS, frames.ACK] * 3, frames.RESULT]


def test_link_keys_never_travel_in_the_clear():
    slices = cut_slices(Walk(mesh_plan(mesh_network())), KEYS, 0.1)
    key = KEYS.derive(b'link:["a", "b"]')[:16]
    assert not any(key.hex().encode() in zlib.decompress(each) for each in slices)
    driver, link = relay()
    driver.query(NOON)
    passed = next(frame for _, frame in link.fleet.frames if frame[0] == frames.PASS)
    assert frames.Signer(key).accepts(passed)


def test_a_surprise_is_confirmed_and_flagged_and_a_fault_does_not_win():
    driver, _ = relay(Scripted([45.0, 45.0], [122.153], [20.0] * 4))
    answer = driver.query(NOON).answer
    assert (answer.chosen, answer.flagged, answer.status) == (("a",), ("a",), "degraded")
    assert (answer.visits[0].count, answer.runner_up.node) == (2, "c")


@pytest.mark.parametrize("victim", ["a", "b", "f", "c"])
def test_a_radio_that_dies_is_passed_by_in_that_query_and_left_out_of_later_ones(victim):
    driver, link = relay(budget=Budget(sensing=16.0))
    driver.query(NOON)
    link.fleet.boards[victim].dead = True
    for is_news in (True, False):
        before = readings_taken(link)
        answer = driver.query(NOON).answer
        assert answer.silent == (() if victim == "f" else (victim,))
        assert answer.estimates[0].source == "read"
        assert answer.spent.sensing == pytest.approx(readings_taken(link) - before)
        assert (answer.spent.presumed > 0) == (is_news and victim != "f")


@pytest.mark.parametrize("deaf", ["b", "f", "c"])
def test_a_query_whose_acknowledgements_are_lost_is_not_run_twice(deaf):
    driver, link = relay(budget=Budget(sensing=20.0))
    driver.query(NOON)
    held = []

    def carries(name, frame):
        if name == deaf and frame[0] != frames.ACK:
            held.append(frame)  # Delays the first copy until the relaunch has gone by.
        return name != deaf or frame[0] == frames.RESULT

    link.fleet.carries, before = carries, readings_taken(link)
    answer = driver.query(NOON).answer
    link.fleet.carries = lambda name, frame: True
    for frame in held:
        link.fleet._relayed(link.fleet.boards[deaf], frame)
    link.wait_until(link.now() + 60)
    assert readings_taken(link) - before == answer_by_read(driver.station.plan, 1).spent.sensing
    assert answer.spent.sensing + answer.spent.presumed >= readings_taken(link) - before


def test_a_relaunch_does_not_spend_again_what_an_unheard_stop_may_have_spent():
    driver, link = relay(Scripted(*[[21.0] * 9] * 3), budget=Budget(sensing=5.0))
    driver.tend(60, NOON)
    link.fleet.carries = lambda name, frame: name != "b"
    answer = driver.query(NOON).answer
    assert [link.fleet.meters[name].readings for name in "abc"] == [4, 1, 0]
    assert (answer.spent.sensing, answer.silent) == (4, ("b",))
    assert answer.spent.presumed >= 1


def test_without_a_reserve_the_station_answers_from_the_checkpoint():
    driver, link = relay(budget=Budget(sensing=12.0, travel=9.0))
    driver.query(NOON)
    link.fleet.boards["b"].dead = True
    del link.fleet.frames[:]
    answer = driver.query(NOON).answer
    assert sum(frame[0] == frames.LAUNCH for _, frame in link.fleet.frames) == 1
    assert (answer.status, answer.silent, answer.visits[0].node) == ("degraded", ("b",), "a")


def test_a_report_from_a_radio_that_is_stuck_fits_a_budget_with_nothing_to_spare():
    """The tour costs 2 + 1 + 2 and 3 home from c, and f is 4 from home."""
    network = mesh_network(budget=Budget(sensing=12.0, travel=8.0))
    links = [
        link._replace(delivery=3**-0.5) if {*link[:2]} == {"c", "gw"} else link
        for link in network.links
    ]
    network = replace(network, links=tuple(links))
    plan = mesh_plan(network)
    bench = Bench(plan, draws_for(plan), layout=layout(network))
    bench.query(0.0)
    bench.fleet.boards["c"].dead = True
    run = bench.query(60.0)
    assert run.outcome.answer.silent == ("c",)
    assert run.outcome.answer.spent.travel == pytest.approx(8.0) == run.budgeted
    assert run.travel > 8.0


def test_a_node_that_rebooted_is_installed_again():
    driver, link = relay()
    driver.query(NOON)
    link.fleet.reboot("b", link.now())
    outcomes = [driver.query(NOON) for _ in range(2)]
    assert [outcome.answer.silent for outcome in outcomes] == [("b",), ()]
    assert outcomes[1].upkeep > 0


def test_replayed_and_damaged_frames_make_no_node_sample_even_after_reinstalling():
    driver, link = relay()
    fleet, rng = link.fleet, Random(0)
    for _ in range(3):
        driver.query(NOON)
    old = [frame for _, frame in fleet.frames if frame[0] >= frames.LAUNCH]
    old += [frame[:3] + b"\x7f" + frame[4:] for frame in old]
    old += [frame[:3] + rng.randbytes(rng.randrange(70)) for frame in old * 10]
    for _ in range(2):
        before = readings_taken(link)
        for board in fleet.boards.values():
            for frame in old:
                board.hear(frame, link.now())
        link.wait_until(link.now() + 60)
        assert readings_taken(link) == before
        for name in fleet.boards:
            fleet.reboot(name, link.now())
        driver.query(NOON)
        driver.tend(60)


def test_a_second_station_reuses_the_slices_and_neither_is_locked_out():
    first, link = relay()
    plan, installing = first.station.plan, first.query(NOON).upkeep
    second = Driver(Station(plan), KEYS, link)
    outcomes = [driver.query(NOON) for driver in (second, first, second)]
    assert 0 < outcomes[0].upkeep < installing / 5
    for run, outcome in enumerate(outcomes, start=1):
        assert outcome.answer.chosen == answer_by_read(plan, run).chosen
        assert outcome.answer.status == "ok"


def test_audits_bring_each_nodes_spending_home():
    network = mesh_network(0.8)
    plan = mesh_plan(network)
    bench = Bench(plan, draws_for(plan), layout=layout(network))
    for at_s in islice(query_times(plan), 500):
        bench.query(at_s)
    bench.driver.tend(60)
    batteries, meters = bench.driver.station.accounts.batteries, bench.fleet.meters
    assert batteries["c"].spent == meters["c"].sensing > 0
    assert batteries["a"].spent - meters["a"].sensing == pytest.approx(500 / 0.64, rel=0.1)


@pytest.mark.parametrize("relayed", [True, False])
def test_metered_packets_match_the_expected_transmissions(relayed):
    network = mesh_network(0.8, relayed)
    plan = mesh_plan(network)
    result = simulate(plan, draws_for(plan), islice(query_times(plan), 600), layout=layout(network))
    hop = 1 / 0.64
    by_hand = (2 + 1 + 2 + 4) * hop if relayed else 2 * (2 + 3 + 4) * hop
    assert result.travel == pytest.approx(by_hand, rel=0.05)
    assert result.degraded + result.no_data + result.overruns == 0


@pytest.mark.parametrize(
    ("budget", "overdraft"),
    [(Budget(sensing=8.0, travel=22.0), 0), (Budget(total=24.0), 0), (Budget(average=19.0), 30)],
)
def test_no_budget_is_overrun_amid_loss_duplicates_and_reboots(budget, overdraft):
    network = mesh_network(0.8, budget=budget)
    plan = mesh_plan(network, overdraft=overdraft)
    faults = Emulation(loss=0.05, duplicates=0.1, reboots=0.002, jitter_s=0.01, sensor_faults=0.02)
    times_s = islice(query_times(plan), 500)
    result = simulate(plan, draws_for(plan), times_s, faults, layout=layout(network))
    assert result.overruns == 0
    assert 0 < result.no_data + result.degraded < 250
