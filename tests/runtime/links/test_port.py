import os
import threading
from contextlib import suppress

import pytest
import serial

from firmware_sim.ports import pty_at
from firmware_sim.serving import serve
from runtime.errors import OperationError
from runtime.links.address import parse_link
from runtime.links.connection import connect
from runtime.node.wire import PING, PONG, Decoder, encode
from runtime.service.runner import Runner
from runtime.station import Station
from tests.brokers import PATIENCE_S, wait_for
from tests.networks import hand_plan
from tests.stations import KEYS, UNHURRIED, four_fleet, in_thread, nodes_on, sensing


def query(connection):
    return Runner(Station(hand_plan()), KEYS, connection, threading.Event()).query()


def overheard(pty, frames):
    """Take what the station has written, without answering it."""
    with suppress(BlockingIOError):
        frames += Decoder().feed(os.read(pty.descriptor, 4096))
    return frames


def test_scenario_8_a_board_that_is_deaf_after_the_port_opens_costs_no_call(tmp_path):
    fleet, missed = four_fleet(), []
    with pty_at(tmp_path / "port") as pty:

        def board(stop):
            wait_for(lambda: len(overheard(pty, missed)) >= 8)
            serve(fleet, pty.receive, pty.send, stop.is_set)

        with in_thread(board), connect(parse_link(f"serial:{tmp_path}/port{UNHURRIED}")) as line:
            outcome, _ = query(line)
    assert set(missed) == {PING}
    assert (outcome.answer.status, outcome.attempts) == ("ok", 3)
    assert outcome.answer.spent.total == sensing(fleet) + 3 * 0.5


@pytest.mark.parametrize(
    ("options", "levels"),
    [("", (True, True)), ("?dtr=off", (False, True)), ("?dtr=off&rts=off", (False, False))],
)
def test_scenario_9_dtr_and_rts_are_set_before_the_port_opens(
    tmp_path, monkeypatch, options, levels
):
    # A pty has no such lines, so they are read from pyserial as it opens the port.
    seen, really_open = [], serial.Serial.open
    monkeypatch.setattr(
        serial.Serial, "open", lambda port: seen.append((port.dtr, port.rts)) or really_open(port)
    )
    with pty_at(tmp_path / "port"), connect(parse_link(f"serial:{tmp_path}/port{options}")):
        assert seen == [levels]


def test_scenario_10_banners_and_noise_are_skipped_and_counted(tmp_path):
    fleet, sent = four_fleet(), []
    with pty_at(tmp_path / "port") as pty:

        def send(_, frame):
            whole = encode(frame)
            os.write(pty.descriptor, b"rst:0x1 (POWERON)\r\n" + whole[:9] + b"\xff" + whole[9:])
            os.write(pty.descriptor, whole)
            sent.append(frame)

        with (
            in_thread(lambda stop: serve(fleet, pty.receive, send, stop.is_set)),
            connect(parse_link(f"serial:{tmp_path}/port{UNHURRIED}")) as line,
        ):
            outcome, _ = query(line)
    assert outcome.answer.status == "ok"
    assert outcome.ignored == 2 * len(sent)


def test_scenario_12_an_unplugged_port_is_reopened_and_a_stranger_gets_no_frame(tmp_path):
    url, heard = f"serial:{tmp_path}/port{UNHURRIED}", []
    with connect(parse_link(url), station="s") as line:
        assert "no such port" in line.link.trouble
        with nodes_on(url, four_fleet()):
            assert query(line)[0].answer.status == "ok"
        wait_for(lambda: not line.link.up(0))
        with pty_at(tmp_path / "port") as stranger:
            os.write(stranger.descriptor, b"$GPGGA,,,,,,0,00,,,M,,M,,*66\r\n")
            wait_for(lambda: line.link.up(0.05) or len(overheard(stranger, heard)) >= 2)
            line.link.send("a", b"a frame")
            assert set(overheard(stranger, heard)) == {PING}
            assert "nothing answers" in line.link.trouble
        with nodes_on(url, four_fleet()):
            assert line.link.up(PATIENCE_S)
            assert query(line)[0].answer.status == "ok"


def test_scenario_13_a_second_station_is_refused_the_port(tmp_path):
    address = parse_link(f"serial:{tmp_path}/port")
    with (
        pty_at(tmp_path / "port"),
        connect(address),
        pytest.raises(OperationError, match="another program has the port"),
        connect(address, station="s"),
    ):
        pass


@pytest.mark.parametrize("stolen", [1, 2, 7, 20])
def test_scenario_13_bytes_stolen_by_another_reader_give_no_frame(tmp_path, stolen):
    with pty_at(tmp_path / "port") as pty, connect(parse_link(f"serial:{tmp_path}/port")) as line:
        whole = encode(b"a reading of 21.5 degrees")
        os.write(pty.descriptor, encode(PONG) + whole[:3])
        assert line.link.up(PATIENCE_S)
        assert line.link.receive(0.05) is None
        os.write(pty.descriptor, whole[3:])
        with os.fdopen(
            os.open(tmp_path / "port", os.O_RDONLY | os.O_NOCTTY), "rb", buffering=0
        ) as thief:
            wait_for(lambda: thief.read(stolen))
        os.write(pty.descriptor, encode(b"the next"))
        assert line.link.receive(PATIENCE_S) == b"the next"


def test_a_transparent_radio_needs_no_handshake():
    with connect(parse_link("serial:loop://?handshake=off")) as line:
        line.link.send("a", b"frame")
        assert line.link.receive(PATIENCE_S) == b"frame"
