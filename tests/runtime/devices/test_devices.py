"""Each preset's documented messages, replayed through a real broker and the real executor."""

import itertools
import json
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from runtime.devices import feed
from runtime.devices.devices import Devices
from runtime.devices.presets import make_device
from runtime.errors import InputError
from runtime.links.address import parse_link
from runtime.links.connection import connect
from runtime.service.orders import Ask, Deploy
from runtime.service.runner import Runner
from runtime.station import Station
from tests.brokers import PATIENCE_S, Listener, wait_for
from tests.networks import FOUR_NODES, hand_plan
from tests.stations import KEYS, UNHURRIED, four_fleet, nodes_on, station_on

TASMOTA = {"preset": "tasmota", "path": "AM2301.Temperature"}
ZIGBEE = {"preset": "zigbee2mqtt", "path": "temperature"}
ESPHOME = {"preset": "esphome", "path": "air"}


@pytest.fixture(autouse=True)
def short_gaps(monkeypatch):
    monkeypatch.setattr(feed, "REPEAT_S", 0.01)


@pytest.fixture
def world(broker):
    """The devices' side of the broker."""
    with Listener(broker.url, "#") as listener:
        yield listener


def plan_with(**devices):
    """The nodes a, b and c, of which those named are devices that wait only if they are asked."""
    nodes = []
    for node in FOUR_NODES:
        if keys := devices.get(node.id):
            asks = make_device(node.id, **keys).request
            device = make_device(node.id, **{"wait_s": float(PATIENCE_S) if asks else 0.01} | keys)
            node = replace(node, device=device)
        nodes.append(node)
    return hand_plan(nodes=tuple(nodes))


def tasmota_json(value, second=0):
    readings = {"Temperature": value, "Humidity": 32.4}
    return {"Time": f"2024-03-02T18:25:{second:02}", "AM2301": readings, "TempUnit": "C"}


def encoded(message):
    return message if isinstance(message, bytes) else json.dumps(message).encode()


def retain(world, topic, message):
    world.broker.retain(topic, encoded(message))
    wait_for(lambda: (topic, encoded(message)) in world.heard)


def answer_requests(world, request, reply_topic, replies, copies=1):
    def reply(_topic, _payload, _retained):
        message = encoded(next(replies))
        for _ in range(copies):
            world.broker.publish(reply_topic, message)

    world.broker.subscribe(request, reply)
    retain(world, "test/subscribed", request.encode())


@contextmanager
def querying(url, plan, world):
    """Give `query(*pushes)`, which runs once the station has heard each `(topic, message)`."""
    with connect(parse_link(url + UNHURRIED)) as connection:
        runner = Runner(Station(plan), KEYS, connection, threading.Event())
        marks, numbers = [], itertools.count()
        connection.broker.subscribe("test/mark", lambda _, mark, __: marks.append(mark))

        def settle():
            mark = b"%d" % next(numbers)
            world.broker.retain("test/mark", mark)
            wait_for(lambda: mark in marks)

        def query(*pushes):
            settle()
            for topic, message in pushes:
                world.broker.publish(topic, encoded(message))
            settle()
            return runner.query()[0].answer

        yield query


def readings(answer):
    return {visit.node: (visit.count, visit.mean) for visit in answer.visits if visit.count}


def test_each_preset_reads_its_pushed_message(broker, world):
    plan = plan_with(a=TASMOTA | {"ask": False}, b=ZIGBEE | {"name": "shed/north"}, c=ESPHOME)
    with querying(broker.url, plan, world) as query:
        answer = query(
            ("tele/a/SENSOR", tasmota_json(20.6)),
            ("zigbee2mqtt/shed/north", {"temperature": 23.34, "humidity": 44.72}),
            ("c/sensor/air/state", b"19.5"),
        )
    assert readings(answer) == {"a": (1, 20.6), "b": (1, 23.34), "c": (1, 19.5)}
    assert (answer.status, answer.chosen) == ("ok", ("b",))
    assert not world.payloads("cmnd/") + world.payloads("zigbee2mqtt/shed/north/get")


def test_the_station_runs_the_rule_for_devices_that_it_can_ask(broker, world):
    """Tasmota stays in the band for all four readings, each sent twice. Zigbee leaves at once."""
    values = [21.1, 20.9, 21.2, 20.8]
    statuses = ({"StatusSNS": tasmota_json(value, n)} for n, value in enumerate(values))
    answer_requests(world, "cmnd/a/Status", "stat/a/STATUS10", statuses, copies=2)
    answer_requests(world, "zigbee2mqtt/b/get", "zigbee2mqtt/b", iter([{"temperature": 17.0}]))
    plan = plan_with(a=TASMOTA, b=ZIGBEE | {"ask": True}, c=ESPHOME)
    with querying(broker.url, plan, world) as query:
        answer = query(("c/sensor/air/state", b"18"))
    assert readings(answer) == {"a": (4, 21.0), "b": (1, 17.0), "c": (1, 18.0)}
    assert world.payloads("cmnd/a/Status") == [b"10"] * 4
    assert world.payloads("zigbee2mqtt/b/get") == [b'{"temperature": ""}']
    assert answer.spent.total == 6 + 3 * 0.5


def test_scenario_15_a_retained_value_is_used_with_its_age_or_is_unknown(broker, world):
    def seen(age_s):
        return datetime.fromtimestamp(time.time() - age_s, UTC).isoformat()

    retain(world, "a/sensor/air/state", b"25.0")
    retain(world, "zigbee2mqtt/b", {"temperature": 22.0, "last_seen": seen(600)})
    retain(world, "zigbee2mqtt/c", {"temperature": 24.0, "last_seen": seen(86_400)})
    with querying(broker.url, plan_with(a=ESPHOME, b=ZIGBEE, c=ZIGBEE), world) as query:
        answer = query()
    assert (answer.status, answer.chosen, answer.silent) == ("degraded", ("b",), ("a", "c"))
    assert 600 <= answer.estimates[0].age_s < 600 + PATIENCE_S
    assert answer.spent.presumed == 0


def test_scenario_15_a_device_that_stops_pushing_is_an_outage_not_an_answer(broker, world):
    brief = ESPHOME | {"max_age_s": 0.05}
    with querying(broker.url, plan_with(a=brief, b=brief, c=brief), world) as query:
        query(("a/sensor/air/state", b"25.0"))
        time.sleep(0.1)
        answer = query()
    assert (answer.status, answer.chosen) == ("no_data", ())


def test_a_surprise_is_not_confirmed_by_the_same_message(broker, world):
    with querying(broker.url, plan_with(a=ESPHOME, b=ESPHOME, c=ESPHOME), world) as query:
        answer = query(("a/sensor/air/state", b"55"))
    assert answer.flagged == ("a",)
    assert [visit.count for visit in answer.visits if visit.node == "a"] == [1, 0]


@pytest.mark.parametrize("junk", [b"nan", b"None", b"85"])
def test_a_failed_sensor_is_a_fault_and_its_earlier_value_goes(broker, world, junk):
    with querying(broker.url, plan_with(a=ESPHOME, b=ESPHOME, c=ESPHOME), world) as query:
        topic = "a/sensor/air/state"
        answer = query((topic, b"24"), (topic, junk), ("b/sensor/air/state", b"22"))
    assert (answer.status, answer.chosen, answer.visits[0].fault) == ("degraded", ("b",), True)


def test_an_unanswered_request_falls_back_on_the_last_push_or_is_presumed_spent(broker, world):
    deaf = TASMOTA | {"wait_s": 0.02}
    with querying(broker.url, plan_with(a=deaf, b=deaf, c=ESPHOME), world) as query:
        answer = query(("tele/a/SENSOR", tasmota_json(23.0)))
    assert readings(answer) == {"a": (1, 23.0)}
    assert answer.spent.presumed == 1


def test_a_station_mixes_devices_with_our_nodes(broker, world, tmp_path):
    statuses = ({"StatusSNS": tasmota_json(27.0, n)} for n in itertools.count())
    answer_requests(world, "cmnd/b/Status", "stat/b/STATUS10", statuses)
    plan_with(b=TASMOTA).save(tmp_path / "plan.json")
    fleet = four_fleet()
    with nodes_on(broker.url, fleet), station_on(broker.url + UNHURRIED, tmp_path / "s") as station:
        station.order(Deploy((tmp_path / "plan.json").read_bytes()))
        answer = station.order(Ask())
    assert (answer["status"], answer["chosen"]) == ("ok", ["b"])
    counts = {visit["node"]: visit["count"] for visit in answer["visits"]}
    assert counts["a"] == fleet.meters["a"].readings > 0
    assert fleet.meters["b"].calls == 0


def test_devices_need_a_broker():
    with pytest.raises(InputError, match="node 'a' is an MQTT device"):
        Devices(None).follow(plan_with(a=ESPHOME).nodes)
