import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from msgspec import structs

from firmware_sim.emulation import Emulation
from firmware_sim.mesh import MeshFleet
from firmware_sim.signals import Replay
from runtime.devices.presets import make_device
from runtime.errors import InputError, OperationError
from runtime.keys import Keys
from runtime.links.address import parse_link
from runtime.planfile import digest, to_bytes
from runtime.service.orders import Ask, Deploy, ReadLog, ReadStatus, Rollback
from runtime.service.records import warnings_in
from runtime.service.remote import reach
from runtime.spec import Budget, Listen, Question, Travel
from tests.brokers import PATIENCE_S, Listener, wait_for
from tests.emulated import draws_for
from tests.networks import FOUR_NODES, hand_plan
from tests.relays import layout, mesh_network, mesh_plan
from tests.stations import KEYS, UNHURRIED, four_fleet, nodes_on, sensing, station_on

AMPLE = Budget(sensing=100.0, travel=100.0)


def deploy(operator, **changes):
    return operator.order(Deploy(to_bytes(hand_plan(**changes))))


def by_broker(broker, keys=KEYS, station="", wait_s=PATIENCE_S):
    return reach(parse_link(broker.url), keys.deploy, wait_s, station)


def test_an_answer_is_published_retained_as_it_is_journalled(broker, tmp_path):
    with nodes_on(broker.url, four_fleet()), station_on(broker.url + UNHURRIED, tmp_path) as user:
        with pytest.raises(InputError, match="no plan yet"):
            user.order(Ask())
        station = deploy(user, name="north/#1")["station"]
        answer = user.order(Ask())
        assert user.order(ReadLog()) == [answer]
        with Listener(broker.url, "sensorplan/answer/+", "sensorplan/station/+") as late:
            wait_for(lambda: len(late.heard) == 2)
            assert json.loads(*late.payloads("sensorplan/answer/north%2F%231")) == answer
            assert late.payloads(f"sensorplan/station/{station}") == [b"online"]
    assert answer["question"] == "Which node reads highest?"


def test_scenario_1_a_query_outlasts_a_restart_of_the_broker(broker, tmp_path):
    fleet, restarted = four_fleet(), []

    def passes():
        if sensing(fleet) and not restarted:
            broker.stop()
            broker.start()
            restarted.append(True)
            return False
        return True

    with nodes_on(broker.url, fleet, passes), station_on(broker.url, tmp_path) as user:
        deploy(user, budget=AMPLE)
        answer = user.order(Ask())
        with by_broker(broker) as remote:
            assert json.loads(remote.order(ReadStatus()))["queries"] == 1
    assert restarted
    assert answer["status"] == "ok"
    assert answer["spent"]["sensing"] == sensing(fleet)
    assert 1.5 < answer["spent"]["travel"] <= AMPLE.travel


def test_an_outage_is_no_data_and_costs_nothing(broker, tmp_path):
    broker.stop()
    with station_on(broker.url, tmp_path) as user:
        deploy(user, question=Question(deadline_s=0.1))
        answer = user.order(Ask())
    assert (answer["status"], answer["chosen"], answer["spent"]["total"]) == ("no_data", [], 0)
    assert "cannot reach" in answer["trouble"]


def test_a_query_cut_short_by_its_deadline_says_so(tmp_path):
    with station_on(f"serial:loop://{UNHURRIED}&handshake=off", tmp_path) as user:
        deploy(user, question=Question(deadline_s=0.1))
        assert "the query reached its deadline of 0.1 s" in warnings_in(user.order(Ask()))


def test_scenario_2_a_retained_request_makes_no_rebooted_node_sample(broker, tmp_path):
    fleet, heard = four_fleet(), []
    with (
        Listener(broker.url, "sensorplan/node/a/request") as recorder,
        nodes_on(broker.url, fleet),
        station_on(broker.url + UNHURRIED, tmp_path) as user,
    ):
        deploy(user)
        user.order(Ask())
        count = len(wait_for(lambda: recorder.heard[1:] and recorder.heard))
        recorder.broker.retain(*recorder.heard[-1])
        wait_for(lambda: len(recorder.heard) > count)
    before = sensing(fleet)
    fleet.reboot("a", 1e9)
    with nodes_on(broker.url, fleet, lambda: heard.append(1) or True):
        wait_for(lambda: heard)
    assert sensing(fleet) == before > 0


def test_scenario_3_doubled_and_late_frames_give_one_set_of_samples_and_one_row(broker, tmp_path):
    fleet = four_fleet(Emulation(duplicates=1.0, jitter_s=0.02))
    with nodes_on(broker.url, fleet), station_on(broker.url + UNHURRIED, tmp_path) as user:
        deploy(user)
        answers = [user.order(Ask()) for _ in range(3)]
        assert user.order(ReadLog()) == answers
    assert sum(answer["spent"]["sensing"] for answer in answers) == sensing(fleet)


def test_scenario_4_two_networks_share_a_broker_and_its_prefix(broker, tmp_path):
    other, url = Keys(bytes(32)), broker.url + UNHURRIED
    ours = four_fleet(signals=Replay(np.array([[25.0, 18, 18, 10]])))
    theirs = four_fleet(signals=Replay(np.array([[18.0, 25, 18, 10]])), keys=other)
    with (
        nodes_on(url, ours),
        nodes_on(url, theirs),
        station_on(url, tmp_path / "ours"),
        station_on(url, tmp_path / "theirs", other),
    ):
        for keys, name, best in ((KEYS, "ours", "a"), (other, "theirs", "b")):
            with by_broker(broker, keys) as remote:
                remote.order(Deploy(to_bytes(hand_plan(name=name))))
                answer = json.loads(remote.order(Ask()))
            assert (answer["network"], answer["status"], answer["chosen"]) == (name, "ok", [best])


def test_scenario_4_two_stations_with_one_key_are_told_apart(broker, tmp_path):
    with (
        station_on(broker.url, tmp_path / "1") as one,
        station_on(broker.url, tmp_path / "2") as two,
    ):
        ids = sorted(user.order(ReadStatus())["station"] for user in (one, two))

        def refusal():
            with by_broker(broker) as remote:
                try:
                    remote.order(ReadStatus())
                except InputError as error:
                    return str(error)

        assert f"{ids[0]} and {ids[1]}" in wait_for(refusal)
        with by_broker(broker, station=ids[1][:8]) as remote:
            remote.order(Deploy(to_bytes(hand_plan())))
        plans = {
            s["station"]: s["plan"] for s in (one.order(ReadStatus()), two.order(ReadStatus()))
        }
    assert plans == {ids[0]: None, ids[1]: digest(hand_plan())}


def test_scenario_4_two_nodes_with_one_id_are_named(broker, tmp_path):
    with (
        nodes_on(broker.url, four_fleet(seed=1)),
        nodes_on(broker.url, four_fleet(Emulation(dead=("b", "c", "d")), seed=2)),
        station_on(broker.url, tmp_path) as user,
    ):
        deploy(user, budget=AMPLE)
        answer = wait_for(lambda: (answer := user.order(Ask()))["clashes"] and answer)
        assert user.order(ReadStatus())["nodes"][0]["state"] == "clash"
    assert answer["status"] != "ok"
    assert "two nodes answer to the id a" in warnings_in(answer)


def test_scenario_6_both_ends_still_answer_after_three_idle_keep_alives(broker, tmp_path):
    url = f"{broker.url}?keepalive=1"
    with nodes_on(url, four_fleet()), station_on(url, tmp_path) as user:
        deploy(user, budget=AMPLE)
        threading.Event().wait(3.5)
        assert user.order(Ask())["status"] == "ok"


@pytest.mark.parametrize("dying", [122.0, 85.0, -127.0])
def test_scenario_16_a_dying_sensor_is_a_fault_and_not_the_winner(tmp_path, dying):
    url = f"serial:{tmp_path}/port{UNHURRIED}"
    fleet = four_fleet(signals=Replay(np.array([[dying, 23.0, 18.0, 10.0]])))
    with nodes_on(url, fleet), station_on(url, tmp_path / "state") as user:
        deploy(user)
        answer = user.order(Ask())
        assert user.order(ReadStatus())["nodes"][0]["state"] == "fault"
    assert (answer["status"], answer["chosen"]) == ("degraded", ["b"])
    assert warnings_in(answer) == ["a reading outside `valid` from a"]


def test_a_deploy_waits_for_the_query_and_status_does_not(broker, tmp_path):
    held, released = threading.Event(), threading.Event()
    with (
        nodes_on(broker.url, four_fleet(), lambda: held.set() or released.wait(PATIENCE_S)),
        station_on(broker.url + UNHURRIED, tmp_path) as user,
        Listener(broker.url, "sensorplan/receipt") as receipts,
        by_broker(broker) as remote,
        ThreadPoolExecutor() as pool,
    ):
        first = deploy(user)["plan"]
        asked = pool.submit(user.order, Ask())
        held.wait(PATIENCE_S)
        deploying = pool.submit(remote.order, Deploy(to_bytes(hand_plan(name="second"))))
        wait_for(lambda: any(b"Working" in receipt for receipt in receipts.payloads()))
        with by_broker(broker) as onlooker:
            assert json.loads(onlooker.order(ReadStatus()))["plan"] == first
        released.set()
        assert asked.result()["plan"] == json.loads(deploying.result())["replaced"] == first


def test_recorded_orders_change_no_plan(broker, tmp_path):
    with Listener(broker.url, "sensorplan/order") as recorder:
        with station_on(broker.url, tmp_path) as user, by_broker(broker) as remote:
            remote.order(Deploy(to_bytes(hand_plan(name="old"))))
            remote.order(Deploy(to_bytes(hand_plan(name="wrong"))))
            remote.order(Rollback())
            deploy(user, name="new")
            recording = wait_for(
                lambda: any(b"Rollback" in m for m in recorder.payloads()) and list(recorder.heard)
            )
            replay(recorder, recording, remote)
        with station_on(broker.url, tmp_path) as user, by_broker(broker) as remote:
            remote.order(ReadStatus())
            replay(recorder, recording, remote)


def replay(recorder, recording, remote):
    count = len(recorder.heard)
    for topic, message in recording:
        recorder.broker.publish(topic, message)
    wait_for(lambda: len(recorder.heard) >= count + len(recording))
    with pytest.raises(InputError):  # A change, so it is served after any that the replay queued.
        remote.order(Deploy(b""))
    assert json.loads(remote.order(ReadStatus()))["network"] == "new"


def test_an_absent_station_and_a_wrong_key_are_errors(broker, tmp_path):
    for place in (parse_link(broker.url), tmp_path):
        with (
            reach(place, KEYS.deploy, 0.01) as remote,
            pytest.raises(OperationError, match="no station answered"),
        ):
            remote.order(Rollback())

    def cause():
        with reach(tmp_path, b"wrong", 0.01) as remote, pytest.raises(OperationError) as error:
            remote.order(Rollback())
        return str(error.value)

    with station_on(broker.url, tmp_path):
        wait_for(lambda: "another key" in cause())


@pytest.mark.parametrize("is_open", [False, True])
def test_a_plain_message_starts_a_query_only_if_allowed_and_never_when_retained(
    broker, tmp_path, is_open
):
    with Listener(broker.url, "sensorplan/ask/four") as button, nodes_on(broker.url, four_fleet()):
        with station_on(broker.url, tmp_path) as user:
            deploy(user)
        button.broker.retain("sensorplan/ask/four", b"old")
        wait_for(lambda: button.heard)
        with (
            station_on(broker.url, tmp_path, open_requests=is_open) as user,
            by_broker(broker) as remote,
        ):
            assert json.loads(remote.order(Ask()))["id"] == 1
            button.broker.publish("sensorplan/ask/other", b"")
            button.broker.publish("sensorplan/ask/four", b"")
            wait_for(lambda: len(button.heard) == 2)
            remote.order(Ask())
            assert json.loads(remote.order(Ask()))["id"] == 3 + is_open


def test_a_collector_is_told_each_stop_and_waits_there(broker, tmp_path):
    placed = tuple(structs.replace(n, at=(k + 1.0, 0.0)) for k, n in enumerate(FOUR_NODES))
    route = {"nodes": placed, "travel": Travel("plane", (0.0, 0.0), returns=True), "budget": AMPLE}
    on_the_way = iter([False] * 12)  # More unanswered calls than a star would make.
    with (
        Listener(broker.url, "sensorplan/next/four") as collector,
        nodes_on(broker.url, four_fleet(), lambda: next(on_the_way, True)),
        station_on(f"{broker.url}?timeout=0.05", tmp_path) as user,
    ):
        deploy(user, **route)
        answer = user.order(Ask())
        wait_for(lambda: len(collector.heard) == 4)
    stops = [json.loads(message) for message in collector.payloads()]
    assert [(stop["node"], stop["at"][0]) for stop in stops] == [
        *zip("abc", [1, 2, 3], strict=True),
        (None, 0),
    ]
    assert (answer["visits"][0]["node"], answer["spent"]["travel"]) == ("a", 6)


def test_stopping_in_mid_query_commits_what_was_spent(broker, tmp_path):
    fleet, stuck = four_fleet(), threading.Event()
    with (
        nodes_on(broker.url, fleet, lambda: not sensing(fleet) or stuck.set()),
        station_on(broker.url + UNHURRIED, tmp_path) as user,
        ThreadPoolExecutor() as pool,
    ):
        deploy(user)
        asked = pool.submit(user.order, Ask())
        stuck.wait(PATIENCE_S)
        user.stop.set()
        answer = asked.result()
    assert (answer["status"], answer["spent"]["sensing"]) == ("degraded", sensing(fleet))
    assert "stopped" in answer["trouble"]


def test_sleeping_nodes_are_lined_up_between_queries_and_charged_for_it(broker, tmp_path):
    sleepy = tuple(structs.replace(node, listen=Listen(1.0, 0.4)) for node in FOUR_NODES)
    with (
        nodes_on(broker.url, four_fleet(nodes=sleepy)),
        station_on(broker.url, tmp_path) as user,
    ):
        deploy(user, nodes=sleepy, budget=AMPLE)
        wait_for(lambda: all(node["spent"] for node in user.order(ReadStatus())["nodes"][:3]))
        assert user.order(ReadStatus())["queries"] == 0
        wait_for(lambda: user.order(Ask())["status"] == "ok")


def test_a_plan_with_a_device_is_refused_by_a_station_with_no_broker(tmp_path):
    device = make_device("a", preset="zigbee2mqtt", path="temperature")
    mixed = (structs.replace(FOUR_NODES[0], device=device), *FOUR_NODES[1:])
    with station_on(f"serial:{tmp_path}/port", tmp_path / "state") as user:
        running = deploy(user)["plan"]
        with pytest.raises(InputError, match="--broker"):
            deploy(user, nodes=mixed)
        assert user.order(ReadStatus())["plan"] == running


def test_a_failure_in_mid_query_is_written_off_and_the_station_goes_on(tmp_path, monkeypatch):
    url = f"serial:{tmp_path}/port{UNHURRIED}"
    with nodes_on(url, four_fleet()), station_on(url, tmp_path / "state") as user:
        deploy(user)
        with monkeypatch.context() as broken:
            broken.setattr("runtime.executor.Query.deliver", lambda *_: 1 / 0)
            with pytest.raises(OperationError, match="division by zero"):
                user.order(Ask())
        [entry] = wait_for(lambda: user.order(ReadLog()))
        assert (entry["status"], entry["spent"]["presumed"]) == ("no_data", 16)
        assert user.order(Ask())["status"] == "ok"


def test_a_deployed_relay_is_installed_and_status_names_a_dead_forwarder(broker, tmp_path):
    network = mesh_network(budget=Budget(sensing=16.0))
    plan = mesh_plan(network)
    fleet = MeshFleet(layout(network), plan.nodes, KEYS, draws_for(plan), Emulation(dead=("f",)))
    with (
        nodes_on(broker.url, fleet),
        station_on(broker.url + "?timeout=0.3", tmp_path / "state") as operator,
    ):
        operator.order(Deploy(to_bytes(plan)))
        wait_for(lambda: operator.order(Ask())["status"] == "ok")
        assert operator.answers[-1]["relayed"]
        nodes = operator.order(ReadStatus())["nodes"]
    assert [node["id"] for node in nodes if node["last_contact"]] == ["a", "b", "c"]
    states = {node["id"]: node["state"] for node in nodes}
    assert states == {"a": "ok", "b": "ok", "c": "ok", "d": "not in the plan", "f": "silent"}
