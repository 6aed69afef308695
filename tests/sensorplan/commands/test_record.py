import json
import time

import numpy as np
import pytest

from sensorplan import load_network
from tests.brokers import Listener, wait_for
from tests.stations import Process, sensorplan

NETWORK = """\
budget: {average: 1}
history: logs.csv
schedule: {every: 10m, timezone: Europe/Paris}
defaults: {device: {preset: zigbee2mqtt, path: temperature}}
nodes:
  - {id: "=shed", device: {name: shed, max_age: 2d}}
  - {id: "007", device: {name: porch, max_age: 2d}}
  - {id: cellar, device: {preset: tasmota, path: DS18B20.Temperature}}
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "network.yaml").write_text(NETWORK)
    return tmp_path


def test_recorded_readings_are_a_history(broker, folder):
    start_s = (time.time() // 600 - 12) * 600

    def message(row, value):
        return json.dumps(
            {"temperature": value, "last_seen": (start_s + 600 * row) * 1000}
        ).encode()

    def lines():
        return (folder / "logs.csv").read_text().splitlines()

    with Listener(broker.url, "cmnd/#") as world:
        for rows in (range(6), range(6, 12)):
            # The broker keeps each run's last message, and hands it to the next.
            with Process(folder, "record", "network.yaml", "--broker", broker.url, "--json") as run:
                run.logs("recording 3 devices")
                for row in rows:
                    world.broker.retain("zigbee2mqtt/shed", message(row, 10.0 + row))
                    for _ in range(2):
                        world.broker.publish("zigbee2mqtt/porch", message(row, -0.5 * row))
                run.until(lambda rows=rows: len(lines()) == 1 + 2 * rows.stop)
                assert run.stop() == 0
            assert json.loads("".join(run.out))["readings"] == {"=shed": 6, "007": 6, "cellar": 0}
            assert "no new reading from cellar on tele/cellar/SENSOR" in "".join(run.err)
            (folder / "logs.csv").write_text("\n".join(lines()))
        assert wait_for(lambda: world.heard[1:] and world.payloads()) == [b"10", b"10"]

    (folder / "network.yaml").write_text(NETWORK.rpartition("  - ")[0])
    history = load_network(folder / "network.yaml").history
    assert history.ids == ("=shed", "007")
    assert history.times_s.tolist() == (start_s + 600 * np.arange(12)).tolist()
    assert history.values.tolist() == [[10.0 + row, -0.5 * row] for row in range(12)]
    assert ",'=shed," in "".join(lines())


def test_another_kind_of_file_is_left_alone(broker, folder):
    (folder / "logs.csv").write_text("time,a,b\n1,2,3")
    _, err = sensorplan(folder, "record", "network.yaml", "--broker", broker.url, status=2)
    assert "left alone" in err
    assert (folder / "logs.csv").read_text() == "time,a,b\n1,2,3"
