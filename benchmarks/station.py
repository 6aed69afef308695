"""The station on a real Mosquitto: a visit's time, memory, a thousand nodes, and kills.

Run `python -m benchmarks.station DATA_DIR`. It needs Linux, `mosquitto`, and the tests' helpers.
"""

import json
import multiprocessing
import queue
import shutil
import socket
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from msgspec import structs
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

import sensorplan
from benchmarks.pages import main, publish
from runtime.keys import create_keys, load_keys
from runtime.links.address import parse_link
from runtime.links.connection import connect
from runtime.plan import Forecast
from runtime.service.runner import Runner
from runtime.spec import Schedule
from runtime.stated.rules import BandRule, StatedRules, Stop
from tests.brokers import Mosquitto
from tests.kills import kill_repeatedly
from tests.networks import FOUR_YAML, hand_plan
from tests.stations import Process
from tests.stations import sensorplan as command

ROUNDS = 15
KILLS = 200
FRAME = bytes(51)


@contextmanager
def site() -> Iterator[tuple[Path, Mosquitto]]:
    with tempfile.TemporaryDirectory() as name, Mosquitto(Path(name)) as broker:
        yield Path(name), broker


def star(folder: Path, count: int) -> None:
    """Write a network of like nodes."""
    nodes = "".join(f"  - {{id: n{k}}}\n" for k in range(count))
    (folder / "network.yaml").write_text(
        f"budget: {{total: {2 * count}}}\ntravel: {{model: star}}\n"
        f"defaults: {{wake: 1, prior: {{kind: normal, mean: 20, sd: 2, noise: 1}}}}\n"
        f"nodes:\n{nodes}"
    )


@contextmanager
def emulated(folder: Path, url: str) -> Iterator[None]:
    create_keys(folder / "network.key")
    with Process(folder, "emulate", "network.yaml", "--link", url) as nodes:
        nodes.logs("emulating")
        yield


def bare_client(port: int, topic: str) -> Client:
    client = Client(CallbackAPIVersion.VERSION2)
    client.connect("127.0.0.1", port)
    client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client.subscribe(topic)
    return client


def echo_forever(port: int) -> None:
    client = bare_client(port, "ping/+")
    client.on_message = lambda _, __, m: client.publish(f"pong{m.topic[4:]}", m.payload)
    client.loop_forever()


def echo_timer(port: int, threaded: bool, stack: ExitStack) -> Callable[[], float]:
    """Return a function that times one echo, with paho's network thread or without it."""
    heard: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    client = bare_client(port, f"pong/{threaded}")
    client.on_message = lambda _, __, message: heard.put(message.payload)
    stack.callback(client.disconnect)
    if threaded:
        client.loop_start()

    def time_one() -> float:
        started_s = time.perf_counter()
        for _ in range(500):
            client.publish(f"ping/{threaded}", FRAME)
            while not threaded and heard.empty():
                client.loop()
            heard.get(timeout=60)
        return (time.perf_counter() - started_s) / 500

    return time_one


def _visits(folder: Path, broker: Mosquitto) -> None:
    star(folder, 50)
    command(folder, "plan", "network.yaml", "-o", "plan.json")
    echo = multiprocessing.Process(target=echo_forever, args=[broker.port], daemon=True)
    echo.start()
    with (
        emulated(folder, broker.url),
        connect(parse_link(broker.url)) as line,
        ExitStack() as stack,
    ):
        stack.callback(echo.kill)
        station = sensorplan.Station(sensorplan.load_plan(folder / "plan.json"))
        runner = Runner(station, load_keys(folder / "network.key"), line, threading.Event())

        def time_visit() -> float:
            started_s = time.perf_counter()
            count = sum(len(runner.query()[0].answer.visits) for _ in range(25))
            return (time.perf_counter() - started_s) / count

        timers = [time_visit, *(echo_timer(broker.port, kind, stack) for kind in (True, False))]
        rounds = [[timer() for timer in timers] for _ in range(ROUNDS + 1)][1:]
    names = ("A visit", "Bare paho echo, on its network thread", "The same, in a hand-run loop")
    rows = [
        (
            name,
            f"{1e3 * statistics.median(times[column] for times in rounds):.3f}",
            f"{statistics.median(times[0] / times[column] for times in rounds):.2f}",
        )
        for column, name in enumerate(names)
    ]
    publish("station", "visit", ("Round trip", "ms", "A visit takes this many times as long"), rows)


def memory_mb(process: Process, field: str = "VmRSS") -> float:
    status = Path(f"/proc/{process.popen.pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


def _thousand(folder: Path, broker: Mosquitto) -> None:
    star(folder, 1000)
    network = sensorplan.load_network(folder / "network.yaml")
    hand_plan(
        nodes=network.nodes,
        tour=tuple(range(1000)),
        rules=StatedRules(0.0, 1.0, (Stop((BandRule(1),), ("a",)),) * 1000),
        forecast=Forecast(25.0, 1000.0, 1000.0),
        budget=network.budget,
    ).save(folder / "plan.json")
    with emulated(folder, broker.url), Process(folder, "station", "--link", broker.url) as station:
        command(folder, "deploy", "plan.json")
        answers = [json.loads(command(folder, "ask", "--json")[0]) for _ in range(11)]
        peak_mb = memory_mb(station, "VmHWM")
    called = [{visit["node"] for visit in answer["visits"]} for answer in answers]
    row = {
        "Nodes called a query": f"{statistics.mean(map(len, called)):.0f}",
        "Silent": sum(len(answer["silent"]) for answer in answers),
        "First query s": f"{answers[0]['duration_s']:.2f}",
        "Later queries s": f"{statistics.median(a['duration_s'] for a in answers[1:]):.2f}",
        "Peak MB": f"{peak_mb:.1f}",
    }
    publish("station", "thousand", list(row), [list(row.values())])


def _watch_memory(
    folder: Path, broker: Mosquitto, plan: sensorplan.Plan, queries: int
) -> list[object]:
    structs.replace(plan, schedule=Schedule(0.001)).save(folder / "plan.json")
    sizes = []
    with emulated(folder, broker.url), Process(folder, "station", "--link", broker.url) as station:
        command(folder, "deploy", "plan.json")
        for mark in (queries // 100, queries // 10, queries // 2, queries):
            while (count := len(station.out)) < mark:
                station.until(lambda count=count: len(station.out) > count)
                time.sleep(0.2)
            sizes.append(f"{memory_mb(station):.1f}")
        sizes.append(f"{memory_mb(station, 'VmHWM'):.1f}")
        station.stop()
    journal = (folder / "state" / "journal.sqlite").stat().st_size / len(station.out)
    return [f"{queries:,}", *sizes, f"{journal:,.0f}"]


def speed(_: Path) -> None:
    for part in (_visits, _thousand):
        with site() as (folder, broker):
            part(folder, broker)


def memory(_: Path) -> None:
    with site() as (folder, broker):
        (folder / "network.yaml").write_text(FOUR_YAML)
        stated = _watch_memory(folder, broker, hand_plan(), 100_000)
    with site() as (folder, broker):
        orchard = Path(__file__).parents[1] / "examples" / "orchard"
        shutil.copytree(orchard, folder, dirs_exist_ok=True)
        # Its queries come years early, so the batteries are left out.
        network = (folder / "network.yaml").read_text().replace(", lifetime: 365d", "")
        (folder / "network.yaml").write_text(network.replace("battery: 9000, ", ""))
        command(folder, "plan", "network.yaml", "-o", "plan.json")
        fitted = _watch_memory(folder, broker, sensorplan.load_plan(folder / "plan.json"), 20_000)
    marks = ("MB at 1%", "At 10%", "At 50%", "At the end", "Peak MB")
    rows = [("Four nodes, stated priors", *stated), ("The orchard example, fitted", *fitted)]
    publish("station", "memory", ("Plan", "Queries", *marks, "Journal bytes a query"), rows)


def kills(_: Path) -> None:
    with site() as (folder, broker):
        audit = kill_repeatedly(folder, broker.url, KILLS, seed=1)
    rows = {
        "Kills": KILLS,
        "Deploys acknowledged meanwhile": f"{audit.deploys:,}",
        "Answers printed or published": f"{audit.acknowledged:,}",
        "Of those, lost or changed": audit.lost,
        "Answers stored twice": audit.doubled,
        "Queries cut short and written off": audit.written_off,
        "Sensing that the journal confirms": f"{audit.confirmed:,.0f}",
        "Sensing on the nodes' meters": f"{audit.metered:,.0f}",
        "Confirmed, and presumed": f"{audit.confirmed + audit.presumed:,.0f}",
        "Nodes that spent more than their accounts show": len(audit.unbooked),
        "The balance equals the sum of the answers": "yes" if audit.books_agree else "NO",
    }
    publish("station", "kills", ("Count", "Figure"), rows.items())


if __name__ == "__main__":
    main(speed, kills, memory)
