import json
import os
import socket
from contextlib import ExitStack

import pytest
from typer.testing import CliRunner

from firmware_sim.ports import pty_at
from runtime.errors import InputError
from runtime.keys import create_keys, load_keys
from sensorplan.cli import app
from tests.micropython import running
from tests.networks import FOUR_YAML, hand_plan
from tests.stations import sensorplan

RELAYED = FOUR_YAML.replace("wake: 0.5, ", "").replace(
    "model: star", "model: mesh, links: links.csv, start: gw, relay: true"
)
# A radio made of datagrams on loopback.
RADIO = """
import select, socket
air = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
air.bind(socket.getaddrinfo("127.0.0.1", {own})[0][-1])
poll = select.poll()
poll.register(air, select.POLLIN)

def send(frame):
    for port in {others}:
        air.sendto(frame, socket.getaddrinfo("127.0.0.1", port)[0][-1])

def receive(timeout_ms):
    return air.recv(256) if poll.poll(timeout_ms) else None
"""


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    create_keys(tmp_path / "network.key")
    (tmp_path / "network.yaml").write_text(FOUR_YAML)
    return tmp_path


def firmware(options):
    return CliRunner().invoke(app, ["firmware", *options.split()], catch_exceptions=False).stdout


def test_a_board_gets_its_own_key_alone_in_a_private_file(site, monkeypatch):
    monkeypatch.setenv("SENSORPLAN_MQTT_PASSWORD", "hunter2")
    said, keys = firmware("a --link mqtt://a@pi.local -o board"), load_keys(site / "network.key")
    files = {path: path.read_text() for path in (site / "board").rglob("*.*")}
    settings = files.pop(site / "board" / "settings.json")
    assert json.loads(settings)["key"] == keys.node("a").hex()
    assert json.loads(settings)["mqtt"]["password"] == "hunter2"
    assert (site / "board" / "settings.json").stat().st_mode & 0o077 == 0
    public = said + "".join(files.values())
    assert not any(secret in public for secret in ("hunter2", keys.node("a").hex()))
    assert not any(key.hex() in public + settings for key in (keys.secret, keys.deploy))


def test_the_users_files_are_kept(site):
    firmware("a --link serial:x -o board")
    (site / "board" / "hooks.py").write_text("mine")
    assert "hooks.py was kept" in firmware("b --link serial:x -o board")
    assert (site / "board" / "hooks.py").read_text() == "mine"
    (site / "main.py").write_text("mine")
    with pytest.raises(InputError, match="was not written by sensorplan"):
        firmware("a --link serial:x -o .")
    assert (site / "main.py").read_text() == "mine"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("a", "name a NODE and its --link"),
        ("aa --link serial:x", "did you mean 'a'"),
        ("n001 --link serial:x", "its first is 'a'"),
        ("a --link mqtts://pi.local", r"add \?ca="),
        ("--bridge --link mqtt://pi.local", "its link is serial:PORT"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(site, options, cause):
    with pytest.raises(InputError, match=cause):
        firmware(f"{options} -o board")
    assert not (site / "board").exists()


def test_a_relay_s_forwarders_get_firmware_too_and_a_broker_is_refused(site):
    (site / "network.yaml").write_text(RELAYED)
    hops = "".join(f"f,{radio},1\n{radio},f,1\n" for radio in ("gw", *"abcd"))
    (site / "links.csv").write_text("from,to,delivery\n" + hops)
    written = json.loads(firmware("f --link serial:x -o board --json"))["files"]
    assert "runtime/node/relay.py" in written
    with pytest.raises(InputError, match="by radio"):
        firmware("a --link mqtt://pi.local -o other")
    with pytest.raises(InputError, match="--bridge"):
        firmware("gw --link serial:x -o other")


def test_a_query_crosses_a_pty_and_a_bridge_to_three_boards(site):
    hand_plan().save("plan.json")
    with ExitStack() as stack:
        spares = [stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(4)]
        hub, *ports = (spare.bind(("127.0.0.1", 0)) or spare.getsockname()[1] for spare in spares)
    firmware("--bridge -o bridge")
    (site / "bridge" / "hooks.py").write_text(RADIO.format(own=hub, others=ports))
    with pty_at(site / "port") as pty, ExitStack() as stack:
        os.set_blocking(pty.descriptor, True)
        for name, port, reading in zip("abc", ports, (18.5, 24.25, 17), strict=True):
            firmware(f"{name} --link serial:port -o {name}")
            sensor = f"\ndef read():\n    return {reading}\n\nprint('up')\n"
            (site / name / "hooks.py").write_text(RADIO.format(own=port, others=[hub]) + sensor)
            assert stack.enter_context(running(site / name)).stdout.readline() == b"up\n"
        stack.enter_context(running(site / "bridge", pty.descriptor))
        out, _ = sensorplan(site, "run", "plan.json", "--link", "serial:port?timeout=60", "--json")
    visits = [(visit["node"], visit["mean"]) for visit in json.loads(out)["visits"]]
    assert visits == [("a", 18.5), ("b", 24.25), ("c", 17)]
