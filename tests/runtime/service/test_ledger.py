import json
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime

import numpy as np
import pytest
from msgspec import structs

import sensorplan
from runtime.accounts import Accounts
from runtime.driver import Outcome
from runtime.errors import InputError, OperationError
from runtime.planfile import digest, to_bytes
from runtime.service.exposure import exposure
from runtime.service.journal import Journal
from runtime.service.ledger import INTERRUPTED, Ledger
from runtime.service.records import warnings_in
from runtime.service.status import read_status
from runtime.spec import DAY_S, Budget, Schedule, Travel
from runtime.station import Station
from tests.networks import FOUR_NODES, hand_plan

ON_BATTERIES = tuple(structs.replace(node, battery=100.0, idle=2.0) for node in FOUR_NODES)
TODAY = datetime(2026, 1, 10, tzinfo=UTC).timestamp()
# Each reading is clear of the band, so a query takes one from each of a, b and c: 1.5 a node.
CLEAR = {"a": 25.0, "b": 17.0, "c": 16.0}


@pytest.fixture
def journal(tmp_path):
    with Journal(tmp_path) as journal:
        yield journal


@pytest.fixture
def clock(monkeypatch):
    class Clock:
        wall_s, steady_s = TODAY, 0.0

        def wait(self, seconds):
            self.wall_s += seconds
            self.steady_s += seconds

    clock = Clock()
    monkeypatch.setattr(time, "time", lambda: clock.wall_s)
    monkeypatch.setattr(time, "monotonic", lambda: clock.steady_s)
    return clock


def deployed(journal, **changes):
    ledger = Ledger(journal)
    ledger.deploy(to_bytes(hand_plan(**changes)))
    return ledger


def begin(ledger):
    ledger.follow_clock()
    at = datetime.fromtimestamp(time.time(), UTC)
    ledger.reserve(at)
    readings = {node: iter([value]) for node, value in CLEAR.items()}
    answer = ledger.station.query(lambda node: next(readings[node], None), at)
    return Outcome(answer, (), 0.0, 3, 0, 0, 0.0)


def query(ledger):
    return json.loads(ledger.close(begin(ledger)))


def answers(journal):
    return [json.loads(text) for _, text in journal.entries("answer")]


def nodes(journal):
    return {node.id: node for node in read_status(journal, time.time()).nodes}


def test_accounts_and_readings_outlast_the_process(journal):
    spent = query(deployed(journal))["spent"]["total"]
    again = Ledger(journal)
    assert query(again)["id"] == 2
    assert sum(node.spent for node in nodes(journal).values()) == 2 * spent
    with closing(sqlite3.connect(journal.path)) as database:
        rows = database.execute("SELECT node, value FROM readings WHERE answer = 2").fetchall()
    assert dict(rows) == CLEAR


def test_scenario_17_a_query_that_never_closed_is_written_off_once(journal):
    begin(deployed(journal, budget=Budget(total=6.0, average=5.0), overdraft=9.0))
    for _ in range(2):
        ledger = Ledger(journal)
        [entry] = answers(journal)
        assert (entry["status"], entry["trouble"]) == ("no_data", INTERRUPTED)
        assert entry["spent"] == {"sensing": 0, "travel": 0, "presumed": 6, "total": 6}
        assert ledger.books.accounts.balance == 5 - 6
        assert [node.spent for node in nodes(journal).values()] == [6, 6, 6, 0]


def test_exposure_follows_the_rules_where_the_budgets_are_loose():
    loose = hand_plan(budget=Budget(total=1000.0))
    each = 4 + 8 * 0.5
    assert exposure(loose, Accounts(), 0) == (3 * each, dict.fromkeys([0, 1, 2], each))
    placed = tuple(structs.replace(node, at=(3.0 * k, 4.0)) for k, node in enumerate(FOUR_NODES))
    travel = Travel("plane", (3.0, 0.0), returns=True)
    route = hand_plan(budget=Budget(total=1000.0), nodes=placed, travel=travel)
    assert exposure(route, Accounts(), 0) == (12 + 16, dict.fromkeys([0, 1, 2], 4))


def test_scenario_17_a_commit_refused_by_a_full_disk_can_be_repeated(journal):
    ledger = deployed(journal, name="x" * 20_000)
    outcome = begin(ledger)
    journal._db.execute("PRAGMA max_page_count = 1")
    with pytest.raises(OperationError, match="full"):
        ledger.close(outcome)
    journal._db.execute("PRAGMA max_page_count = 1000000")
    ledger.close(outcome)
    Ledger(journal)
    assert [entry["chosen"] for entry in answers(journal)] == [["a"]]


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """A plan fitted to six nodes that wander, slowly, around 10."""
    folder, rng = tmp_path_factory.mktemp("fitted"), np.random.default_rng(0)
    levels, lines = np.zeros(6), ["time,a,b,c,d,e,f"]
    for hour in range(-400, 0):
        levels = 0.95 * levels + rng.normal(0, 0.3, 6)
        at = datetime.fromtimestamp(TODAY + 3600 * hour, UTC).isoformat()
        lines.append(",".join([at, *(f"{10 + level:.2f}" for level in levels)]))
    (folder / "log.csv").write_text("\n".join(lines))
    (folder / "network.yaml").write_text("budget: {total: 3}\nhistory: log.csv\n")
    return sensorplan.plan(sensorplan.load_network(folder / "network.yaml"))


def read_with(ledger, read):
    answer = ledger.station.query(read, datetime.fromtimestamp(time.time(), UTC))
    return json.loads(ledger.close(Outcome(answer, (), 0.0, 0, 0, 0, 0.0)))


def test_what_was_learned_outlasts_restarts_and_a_rollback(journal, clock, fitted):
    def read(node):
        return 12.0 if node == "e" else 9.5

    Ledger(journal).deploy(to_bytes(fitted))
    unbroken = Station(fitted)
    for hour in range(8):
        if hour == 5:
            query(deployed(journal))
            Ledger(journal).roll_back()
        resumed = read_with(Ledger(journal), read)
        expected = unbroken.query(read, datetime.fromtimestamp(time.time(), UTC))
        assert [visit["node"] for visit in resumed["visits"]] == [v.node for v in expected.visits]
        assert resumed["estimates"][0]["value"] == pytest.approx(expected.estimates[0].value)
        clock.wait(3600)
    assert resumed["chosen"] == ["e"]


def test_drift_reaches_the_status(journal, clock, fitted):
    ledger, rng = Ledger(journal), np.random.default_rng(1)
    ledger.deploy(to_bytes(fitted))
    for _ in range(100):
        read_with(ledger, lambda _: rng.normal(10, 8))
        clock.wait(3600)
    last = read_status(journal, time.time()).last_answer
    assert last["drift"] in warnings_in(last)


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (b"", "not a plan"),
        (to_bytes(hand_plan(name="cut"))[:-9], "damaged"),
        (to_bytes(hand_plan(schedule=Schedule(60.0, None, "Mars/Olympus"))), "time zone"),
    ],
    ids=["empty", "partial", "unrunnable"],
)
def test_a_bad_deploy_leaves_the_old_plan(journal, file, cause):
    ledger = deployed(journal)
    with pytest.raises(InputError, match=cause):
        ledger.deploy(file)
    assert ledger.plan_hash == Ledger(journal).plan_hash == digest(hand_plan())
    assert query(ledger)["status"] != "no_data"


def test_deploying_the_running_plan_again_does_not_spoil_a_rollback(journal):
    for name in ("first", "second", "second"):
        ledger = deployed(journal, name=name)
    ledger.roll_back()
    assert Ledger(journal).station.plan.name == "first"
    with pytest.raises(InputError, match="no earlier plan"):
        ledger.roll_back()


def test_lifetime_counts_idle_draw_and_a_new_battery_restores_it(journal, clock):
    ledger = deployed(journal, nodes=ON_BATTERIES, schedule=Schedule(DAY_S / 2))
    assert nodes(journal)["a"].days_left == 100 / (2 + 2 * (1.8 + 0.5))
    for _ in range(8):
        query(ledger)
        clock.wait(DAY_S / 2)
    a, d = nodes(journal)["a"], nodes(journal)["d"]
    assert (a.state, a.spent, a.energy_left, a.days_left) == ("ok", 12, 80, 80 / (2 + 3))
    assert (d.state, d.energy_left, d.days_left) == ("not in the plan", 92, 46)
    with pytest.raises(InputError, match="no node 'z'"):
        ledger.replace_batteries(("b", "z"))
    ledger.replace_batteries(("a",))
    assert [nodes(journal)[node].energy_left for node in "ab"] == [100, 80]


def test_a_node_past_its_battery_is_skipped_until_it_gets_a_new_one(journal, clock):
    weak = (structs.replace(FOUR_NODES[0], battery=1.6), *FOUR_NODES[1:])
    ledger = deployed(journal, nodes=weak)
    called = ["a" in {visit["node"] for visit in query(ledger)["visits"]} for _ in range(2)]
    assert called == [True, False]
    assert nodes(journal)["a"].state == "battery empty"
    ledger.replace_batteries(("a",))
    assert query(Ledger(journal))["chosen"] == ["a"]


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(("first_s", "then_s"), [(9.0, TODAY), (TODAY, 9.0), (TODAY, 4e9)])
def test_scenario_18_a_corrected_clock_drains_no_battery(journal, clock, first_s, then_s, restart):
    clock.wall_s = first_s
    ledger = deployed(journal, nodes=ON_BATTERIES)
    query(ledger)
    clock.wall_s = then_s
    ledger = Ledger(journal) if restart else ledger
    clock.wait(DAY_S)
    assert query(ledger)["chosen"] == ["a"]
    assert nodes(journal)["b"].energy_left == pytest.approx(100 - 2 - 3)
