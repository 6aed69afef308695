"""The node program under MicroPython."""

import os
import socket
import time
from pathlib import Path

import pytest
from msgspec import structs

from runtime.caller import Caller, Patience
from runtime.links.address import PortAddress, parse_link
from runtime.node import frames, wire
from runtime.node.start import next_boot
from runtime.spec import Listen
from sensorplan.firmware.files import bridge_files, node_files
from tests.brokers import PATIENCE_S, Listener, Mosquitto, wait_for
from tests.emulated import KEYS, TABLED
from tests.micropython import CLIENT, COUNTER, Consoles, board, on_boards_and_by_read, on_broker
from tests.networks import FOUR_NODES, hand_plan

A = FOUR_NODES[0]
SERIAL = PortAddress("console")
PATIENT = Patience(reply_s=PATIENCE_S)


@pytest.mark.parametrize("plan", [hand_plan(), TABLED], ids=["bands", "states"])
def test_micropython_gives_the_same_answers_and_spending_as_read(tmp_path, plan):
    ours, expected = on_boards_and_by_read(tmp_path, plan, 20)
    assert ours == expected


def test_a_board_outlives_noise_and_a_failing_sensor_and_answers_pings(tmp_path):
    hooks = "VALUES = ['junk', -1.25]\n\ndef read():\n    return VALUES.pop(0)\n"
    with board(tmp_path, node_files(A, KEYS, SERIAL), hooks) as process:
        link = Consoles({"a": process})
        process.stdin.write(b"boot~banner" * 50 + b"x" * 20_000)
        link.send("a", wire.PING)
        assert link.receive(PATIENCE_S) == wire.PONG
        caller = Caller(KEYS, link, patience=PATIENT)
        assert [caller.read(A, 2) for _ in range(3)] == [None, -1.25, None]
        assert link.decoders[process.stdout].discarded == 2


def test_a_bridge_carries_frames_both_ways_and_keeps_pings_to_itself(tmp_path):
    radio = (
        "air = []\n\ndef send(frame):\n    air.append(b'echo ' + frame)\n\n"
        "def receive(timeout_ms):\n    return air.pop(0) if air else None\n"
    )
    with board(tmp_path, bridge_files(), radio) as process:
        link = Consoles({"any": process})
        for frame in (wire.PING, bytes(range(256))):
            link.send("any", frame)
        assert [link.receive(PATIENCE_S) for _ in "12"] == [wire.PONG, b"echo " + bytes(range(256))]


def test_a_node_with_listen_sleeps_through_its_hook_for_the_rest_of_the_period(tmp_path):
    node = structs.replace(A, listen=Listen(0.5, 0.1))
    hooks = "import sys\n\ndef sleep(duration_ms):\n    print(duration_ms)\n    sys.exit()\n"
    with board(tmp_path, node_files(node, KEYS, SERIAL), hooks) as process:
        assert 0 < int(process.stdout.read()) <= 400


def test_boot_ids_never_repeat_and_survive_a_cut_write(tmp_path):
    path = str(tmp_path / "boot.id")
    assert len({next_boot(path) for _ in range(1000)}) == 1000
    Path(path).write_bytes(b"\x01")
    assert 0 <= next_boot(path) <= frames.MAX_BOOT
    assert len({next_boot(str(tmp_path / "missing" / "boot.id")) for _ in range(5)}) > 1


def test_a_node_that_idles_for_three_keep_alives_still_answers(tmp_path):
    node = structs.replace(A, id="frost/#1 🌡")
    with (
        Mosquitto(tmp_path) as broker,
        on_broker(tmp_path, broker.url + "?keepalive=1", node) as pair,
    ):
        assert pair[1]() == 1
        time.sleep(3.2)
        assert pair[1]() == 2


def test_a_retained_request_takes_no_sample_after_a_reboot(tmp_path):
    with Mosquitto(tmp_path) as broker, Listener(broker.url, "sensorplan/node/a/+") as listener:
        with on_broker(tmp_path, broker.url) as (_, read):
            assert read() == 1
        topic = "sensorplan/node/a/request"
        old = wait_for(lambda: [f for f in listener.payloads(topic) if f[0] == frames.BAND])[0]
        listener.broker.retain(topic, old)
        signer = frames.Signer(KEYS.node("a"))
        with on_broker(tmp_path, broker.url) as (_, read):
            wait_for(
                lambda: any(
                    f[0] == frames.STATUS and signer.accepts(f, old[-8:])
                    for f in listener.payloads()
                )
            )
            assert read() == 1


def test_a_payload_larger_than_the_heap_does_no_harm(tmp_path):
    with Mosquitto(tmp_path) as broker, Listener(broker.url, "sensorplan/node/a/+") as listener:
        listener.broker.retain("sensorplan/node/a/request", os.urandom(200_000))
        wait_for(listener.payloads)
        with on_broker(tmp_path, broker.url) as (_, read):
            assert read() == 1


def test_a_node_connects_again_when_the_stream_stalls_in_mid_packet(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE_S)
        files = node_files(A, KEYS, parse_link(f"mqtt://127.0.0.1:{server.getsockname()[1]}"))
        hurry = "\nimport runtime.node.broker\nruntime.node.broker.STALL_MS = 300\n"
        with board(tmp_path, files, COUNTER + CLIENT + hurry), server.accept()[0] as first:
            first.sendall(b"\x20\2\0\0" + b"\x90\3\0\1\0" + b"\x30\x40\0\x19sensor")
            with server.accept()[0] as second:
                assert second.recv(1) == b"\x10"
