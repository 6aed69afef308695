import json

import pytest
from typer.testing import CliRunner

from runtime.errors import InputError
from runtime.keys import create_keys
from runtime.service.journal import JournalReader
from sensorplan.cli import app
from tests.brokers import Listener, wait_for
from tests.networks import FOUR_YAML
from tests.stations import UNHURRIED, Process, four_fleet, nodes_on, sensorplan

NETWORK = FOUR_YAML.replace("degC}", "degC, alarm: 21}").replace("wake:", "battery: 60, wake:")
LOGGED = "query: {find: lowest, alarm: 0}\nhistory: logs.csv\nnodes: [{id: warm}, {id: cold}]\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "network.yaml").write_text(NETWORK)
    return tmp_path


def monitor(*arguments):
    arguments = ["monitor", "network.yaml", *map(str, arguments)]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


def by_node(result, field):
    return {node["node"]: node[field] for node in result["nodes"]}


def test_the_emulator_is_the_default_and_leaves_no_files(folder):
    result = monitor("--slots", 125, "--json")
    assert result["question"] == "Where are readings above 21 degC?"
    assert by_node(result, "samples")["a"] == 40
    assert by_node(result, "samples")["d"] < 10
    assert result["spent"] == 1.5 * 125
    assert f"{result['events']} events in 125 samples" in monitor("--slots", 125)
    assert [path.name for path in folder.iterdir()] == ["network.yaml"]


def test_a_node_too_dear_for_a_slot_is_named(folder):
    nodes = "defaults: {prior: {a: 1, b: 1}}\nnodes: [a, {id: b, cost: 3}]"
    (folder / "network.yaml").write_text(f"budget: {{total: 2}}\n{nodes}")
    result = CliRunner().invoke(app, ["monitor", "network.yaml", "--slots", "9", "--json"])
    assert by_node(json.loads(result.stdout), "samples") == {"a": 9, "b": 0}
    assert "left out 'b'" in result.stderr


def test_the_emulator_resumes_and_publishes(folder, broker):
    with Listener(broker.url, "sensorplan/event/four") as listener:
        for _ in range(2):
            result = monitor("--slots", 30, "--state", "s", "--broker", broker.url, "--json")
        wait_for(lambda: len(listener.heard) == result["events"])
    assert result == monitor("--slots", 60, "--json")


def test_a_history_is_replayed_once(folder):
    rows = (f"2024-01-{1 + n // 24:02} {n % 24:02}:00,{5 + n % 3},{-1 - n % 2}" for n in range(96))
    (folder / "logs.csv").write_text("\n".join(["time,warm,cold", *rows]))
    (folder / "network.yaml").write_text(LOGGED)
    result = monitor("--json")
    assert (result["slots"], by_node(result, "rate")) == (96, {"cold": 1, "warm": 0})


def test_on_a_broker_it_resumes_after_a_kill(folder, broker):
    fleet = four_fleet(keys=create_keys(folder / "network.key"))
    command = ("monitor", "network.yaml", "--link", broker.url + UNHURRIED, "--every", "0.02s")
    with nodes_on(broker.url, fleet), Listener(broker.url, "sensorplan/event/#") as listener:
        with Process(folder, *command) as first:
            first.until(lambda: len(listener.heard) >= 5)
        result = json.loads(sensorplan(folder, *command, "--slots", 20, "--json")[0])
        with JournalReader(folder / "network.monitor") as journal:
            logged = {entry for _, entry in journal.entries("event")}
        wait_for(lambda: set(listener.payloads()) == logged)

    readings = sum(meter.readings for meter in fleet.meters.values())
    assert readings >= 25
    assert result["samples"] in (readings - 1, readings)
    assert 1.5 * readings <= result["spent"] <= 1.5 * readings + 2.5
    assert result["events"] == len(logged)
    assert all(json.loads(event)["value"] > 21 for event in logged)


def test_a_device_is_scored_once_for_each_message(folder, broker):
    create_keys(folder / "network.key")
    (folder / "network.yaml").write_text(
        "query: {alarm: 30}\nnodes: [{id: shed, device: {topic: shed/t, wait: 0.01s}}]"
    )
    command = ("monitor", "network.yaml", "--link", broker.url, "--every", "0.02s", "--json")
    with Listener(broker.url, "sensorplan/event/#") as world, Process(folder, *command) as run:
        run.logs("shed gave no reading")
        world.broker.publish("shed/t", b"31.5")
        run.until(lambda: sum("shed gave no reading" in line for line in run.err) == 2)
        assert run.stop() == 0
    result = json.loads("".join(run.out))
    assert (result["samples"], result["events"]) == (1, 1)


@pytest.mark.parametrize(
    ("old", "new", "options", "message"),
    [
        (", alarm: 21", "", [], "set query.alarm"),
        ("", "", ["--policy", "pd-bwk"], "needs a horizon"),
        ("", "", ["--new-battery", "z"], "no node 'z'"),
        ("", "", ["--link", "serial:loop://"], "how long a slot is"),
        ("star}\ndefaults: {", "plane, start: [0, 0]}\ndefaults: {at: [1, 1], ", [], "plane"),
    ],
)
def test_what_cannot_be_monitored_is_named(folder, old, new, options, message):
    (folder / "network.yaml").write_text(NETWORK.replace(old, new))
    with pytest.raises(InputError, match=message):
        monitor("--state", "s", *options)
    assert not (folder / "s").exists()
