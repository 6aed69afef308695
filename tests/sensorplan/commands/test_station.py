"""The station's commands, each as a process of its own."""

import csv
import io
import json
import resource
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from msgspec import structs
from typer.testing import CliRunner

import sensorplan as api
from runtime.draws import Draws
from runtime.driver import Outcome
from runtime.errors import InputError
from runtime.keys import create_keys, load_keys
from runtime.links.address import PASSWORD_VARIABLE
from runtime.planfile import digest, to_bytes
from runtime.service.journal import Journal
from runtime.service.ledger import Ledger
from runtime.service.status import PAGE
from runtime.spec import Schedule
from sensorplan.cli import app
from sensorplan.operating import parse_place
from tests.kills import kill_repeatedly
from tests.networks import FOUR_NODES, FOUR_YAML, hand_plan
from tests.programs import program
from tests.stations import UNHURRIED, Process, four_fleet, nodes_on, sensing, sensorplan

PATIENTLY = ("--wait", "2m")


@pytest.fixture
def site(tmp_path):
    create_keys(tmp_path / "network.key")
    (tmp_path / "network.yaml").write_text(FOUR_YAML)
    hand_plan().save(tmp_path / "plan.json")
    return tmp_path


def json_from(site, *arguments):
    return json.loads(sensorplan(site, *arguments, "--json")[0])


def test_plan_deploy_scheduled_queries_a_second_deploy_and_a_rollback(site, broker):
    scheduled = FOUR_YAML + "schedule: {every: 200ms}\n"
    (site / "network.yaml").write_text(scheduled)
    (site / "lean.yaml").write_text(scheduled.replace("sensing: 12", "sensing: 5"))
    sensorplan(site, "plan", "network.yaml", "-o", "first.json")
    sensorplan(site, "plan", "lean.yaml", "-o", "second.bin")
    first, second = (digest(api.load_plan(site / name)) for name in ("first.json", "second.bin"))
    link, by_broker = f"serial:nodes{UNHURRIED}", ("--to", broker.url, *PATIENTLY)

    def answers_by(plan):
        count = len(station.out)
        station.until(lambda: sum(json.loads(a)["plan"] == plan for a in station.out[count:]) >= 2)

    with (
        Process(site, "emulate", "network.yaml", "--link", link, "--json") as nodes,
        Process(site, "station", "--link", link, "--broker", broker.url, "--json") as station,
    ):
        nodes.logs("emulating 4 nodes")
        assert (
            f"now runs plan {first[:12]}" in sensorplan(site, "deploy", "first.json", *by_broker)[0]
        )
        answers_by(first)
        receipt = json_from(site, "deploy", "second.bin", "--to", "state", *PATIENTLY)
        assert (receipt["plan"], receipt["replaced"]) == (second, first)
        answers_by(second)
        assert json_from(site, "deploy", "--rollback", *by_broker)["plan"] == first
        answers_by(first)
        assert json_from(site, "status", *by_broker)["running"]
        assert station.stop() == nodes.stop() == 0

    log, status = json_from(site, "log"), json_from(site, "status")
    assert log == [json.loads(line) for line in station.out]
    assert all(answer["spent"]["sensing"] <= 5 for answer in log if answer["plan"] == second)
    assert (status["running"], status["queries"], status["plan"]) == (False, len(log), first)
    metered = sum(node["sensing"] for node in json.loads("".join(nodes.out))["nodes"].values())
    confirmed = sum(answer["spent"]["sensing"] for answer in log)
    assert confirmed <= metered <= confirmed + log[-1]["spent"]["presumed"]


def test_read_the_emulator_mosquitto_and_a_pty_give_one_answer(site, broker):
    read = Draws([node.prior for node in FOUR_NODES], 5).run(0)[1]
    expected = api.Station(hand_plan()).query(lambda node: read("abcd".index(node)))
    assert expected.spent.sensing > 3
    simulated = json_from(site, "simulate", "plan.json", "--runs", 1, "--seed", 5)
    assert simulated["spent"] == expected.spent.total
    (site / "slow.yaml").write_text(FOUR_YAML + "emulation: {delay: 10ms}\n")
    for network, link in (
        ("network.yaml", broker.url + UNHURRIED),
        ("slow.yaml", broker.url + UNHURRIED),
        ("network.yaml", f"serial:nodes{UNHURRIED}"),
    ):
        with Process(site, "emulate", network, "--link", link, "--seed", 5) as nodes:
            nodes.logs("emulating")
            answer = json_from(site, "run", "plan.json", "--link", link)
        assert answer["chosen"] == list(expected.chosen)
        assert answer["estimates"][0]["value"] == expected.estimates[0].value
        assert answer["spent"]["total"] == expected.spent.total
        assert [(v["count"], v["mean"]) for v in answer["visits"]] == [
            (visit.count, visit.mean) for visit in expected.visits
        ]


def test_scenario_17_kills_at_random_points_lose_and_double_nothing(tmp_path, broker):
    audit = kill_repeatedly(tmp_path, broker.url, kills=6, seed=0)
    assert audit.acknowledged >= 5
    assert (audit.lost, audit.doubled, audit.unbooked, audit.books_agree) == (0, 0, [], True)
    assert audit.written_off <= 6
    assert audit.confirmed <= audit.metered <= audit.confirmed + audit.presumed


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")
def test_scenario_17_a_full_disk_loses_no_answer_and_keeps_the_old_plan(site, broker):
    fleet, fill_up = four_fleet(keys=load_keys(site / "network.key")), []
    hand_plan(schedule=Schedule(0.05)).save(site / "plan.json")
    hand_plan(name="new").save(site / "new.json")
    by_broker, unlimited = ("--to", broker.url, *PATIENTLY), resource.RLIM_INFINITY

    def allow(size):
        resource.prlimit(station.popen.pid, resource.RLIMIT_FSIZE, (size, unlimited))

    def passes():
        if fill_up and fill_up.pop():
            allow(0)
        return True

    def recovers():
        count = len(station.out)
        allow(unlimited)
        station.until(lambda: len(station.out) > count + 1)

    with (
        nodes_on(broker.url, fleet, passes),
        Process(site, "station", "--link", broker.url + UNHURRIED, "--json") as station,
    ):
        old = json_from(site, "deploy", "plan.json", *by_broker)["plan"]
        fill_up.append(True)
        station.logs("an answer is waiting to be stored")
        assert "disk full" in sensorplan(site, "deploy", "new.json", *by_broker, status=1)[1]
        recovers()
        assert station.stop() == 0
    log = json_from(site, "log")
    assert log == [json.loads(line) for line in station.out]
    assert {answer["plan"] for answer in log} == {old}
    confirmed = sum(answer["spent"]["sensing"] for answer in log)
    assert confirmed <= sensing(fleet) <= confirmed + log[-1]["spent"]["presumed"]


def test_a_station_loads_no_heavy_library_and_prints_no_secret(site, broker):
    link = broker.url.replace("//", "//ann@") + UNHURRIED
    secret = {PASSWORD_VARIABLE: "hunter2"}
    keys, outputs = load_keys(site / "network.key"), []
    with (
        nodes_on(broker.url, four_fleet(keys=keys)),
        Process(site, "station", "--link", link, PYTHONPROFILEIMPORTTIME="1", **secret) as station,
    ):
        for command in (["deploy", "plan.json"], ["ask"], ["battery", "a"], ["status"], ["log"]):
            outputs += sensorplan(site, *command, "--to", link, *PATIENTLY, **secret)
        assert station.stop() == 0
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in station.err}
    assert "paho" in imported
    assert not imported & {"numba", "scipy", "networkx", "pandas", "matplotlib", "yaml"}
    assert "Which node reads highest?" in station.out[0]
    stored = b"".join(path.read_bytes() for path in (site / "state").iterdir() if path.is_file())
    everything = "".join([*outputs, *station.out, *station.err]).encode() + stored
    for hidden in (b"hunter2", keys.secret, keys.deploy, keys.node("a")):
        assert hidden not in everything
        assert hidden.hex().encode() not in everything


def test_silent_nodes_and_an_absent_station_are_failures(site, broker):
    out, err = sensorplan(
        site, "run", "plan.json", "--link", f"{broker.url}?timeout=0.01", status=1
    )
    assert "No data" in out
    assert "no node answered" in err
    _, err = sensorplan(site, "deploy", "plan.json", "--wait", "10ms", status=1)
    assert "no station answered at state" in err


def test_the_log_holds_no_formula_and_history_reads_its_readings_back(site):
    ids, start = ["=1+1", "'x", "-007", "d"], datetime(2026, 1, 1, tzinfo=UTC)
    nodes = tuple(structs.replace(n, id=id) for n, id in zip(FOUR_NODES, ids, strict=True))
    count = PAGE + 3
    with Journal(site / "state") as journal:
        ledger = Ledger(journal)
        ledger.deploy(to_bytes(hand_plan(nodes=nodes)))
        for k in range(count):
            values = dict(zip(ids, [-3.0 - k % 7, 20.5 + k % 3, 4.25 + k % 5, 0], strict=True))
            answer = ledger.station.query(values.get, start + timedelta(hours=k))
            ledger.close(Outcome(answer, (), 0.0, 3, 0, 0, 0.0))
    rows = list(csv.DictReader(io.StringIO(sensorplan(site, "log")[0])))
    assert [int(row["id"]) for row in rows] == list(range(1, count + 1))
    assert (rows[0]["node"], rows[0]["runner_up"]) == ("''x", "d")
    assert [a["id"] for a in json_from(site, "log", "--last", 2)] == [count - 1, count]
    assert len(json_from(site, "log", "--since", "2026-01-09T10:00Z")) == 1

    sensorplan(site, "log", "--readings", "-o", "readings.csv")
    assert (site / "readings.csv").read_text().splitlines()[
        1
    ] == "2026-01-01T00:00:00+00:00,'=1+1,-3.0"
    (site / "again.yaml").write_text("budget: {total: 3}\nhistory: readings.csv\n")
    history = api.load_network(site / "again.yaml").history
    assert len(history.times_s) == count
    assert dict(zip(history.ids, history.values[4], strict=True)) == {
        "=1+1": -7,
        "'x": 21.5,
        "-007": 8.25,
    }


def test_an_export_replaces_only_an_earlier_export(site):
    def query():
        with Journal(site / "state") as journal:
            ledger = Ledger(journal)
            ledger.deploy(to_bytes(hand_plan()))
            ledger.close(Outcome(ledger.station.query(lambda _: 20.0), (), 0.0, 3, 0, 0, 0.0))

    def export(name, *options):
        arguments = ["log", "--to", str(site / "state"), "-o", str(site / name), *options]
        CliRunner().invoke(app, arguments, catch_exceptions=False)
        return (site / name).read_text().count("\n")

    query()
    exports = [("a.csv",), ("a.json",), ("r.csv", "--readings"), ("r.json", "--readings")]
    lengths = [export(*each) for each in exports]
    query()
    assert all(export(*each) > length for each, length in zip(exports, lengths, strict=True))

    (site / "logs.csv").write_text("time,node,value\n2020-01-01T00:00:00+00:00,a,1.0\n")
    (site / "list.json").write_text("[\n1\n]\n")
    for name, *options in (["logs.csv", "--readings"], ["logs.csv"], ["plan.json"], ["list.json"]):
        before = (site / name).read_bytes()
        with pytest.raises(InputError, match="it was kept"):
            export(name, *options)
        assert (site / name).read_bytes() == before


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "localhost:1883"])
def test_a_bare_host_is_not_taken_for_a_folder(host):
    with pytest.raises(InputError, match=f"write mqtt://{host}"):
        parse_place(host)


def test_a_network_written_by_hand_gets_a_key_once(tmp_path):
    arguments = ["key", "--key-file", str(tmp_path / "network.key")]
    said = CliRunner().invoke(app, arguments, catch_exceptions=False).output
    keys = load_keys(tmp_path / "network.key")
    assert keys.secret.hex() not in said
    with pytest.raises(InputError, match="it was kept"):
        CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert load_keys(tmp_path / "network.key") == keys


def test_systemd_accepts_the_unit_and_the_station_its_options(tmp_path):
    unit = (Path(__file__).parents[3] / "deploy" / "sensorplan.service").read_text()
    command = unit.replace("\\\n", "").partition("ExecStart=")[2].splitlines()[0].split()
    (tmp_path / "sensorplan.service").write_text(unit.replace(command[0], "/bin/true"))
    verify = [program("systemd-analyze"), "verify", "--man=no", tmp_path / "sensorplan.service"]
    checked = subprocess.run(verify, capture_output=True, text=True)
    assert (checked.returncode, "sensorplan.service" in checked.stderr) == (0, False)
    options = [word.replace("/etc/sensorplan", str(tmp_path)) for word in command[1:]]
    (tmp_path / "mqtt.password").write_text("hunter2")
    assert "no such key file" in sensorplan(tmp_path, *options, status=2)[1]
