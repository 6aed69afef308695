"""The station on a real Mosquitto: a visit's time, memory, a thousand nodes, and kills.

Run `python -m benchmarks.station`. It needs Linux, `mosquitto`, and the tests' helpers.
"""

import argparse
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
from dataclasses import asdict
from pathlib import Path

from msgspec import structs
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

import sensorplan
from runtime.keys import create_keys, load_keys
from runtime.links.address import parse_link
from runtime.links.connection import connect
from runtime.service.runner import Runner
from runtime.spec import Schedule
from tests.brokers import Mosquitto
from tests.kills import kill_repeatedly
from tests.networks import FOUR_YAML, hand_plan
from tests.stations import Process
from tests.stations import sensorplan as command

ROUNDS = 15
FRAME = bytes(51)


def star(folder: Path, count: int, budget: float, prior: str) -> None:
    """Write a network of like nodes, and its plan."""
    nodes = "".join(f"  - {{id: n{k}}}\n" for k in range(count))
    (folder / "network.yaml").write_text(
        f"budget: {{total: {budget}}}\ntravel: {{model: star}}\n"
        f"defaults: {{wake: 1, prior: {{kind: normal, {prior}}}}}\nnodes:\n{nodes}"
    )
    command(folder, "plan", "network.yaml", "-o", "plan.json")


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


def visits(folder: Path, broker: Mosquitto) -> None:
    star(folder, 50, 100, "mean: 20, sd: 2, noise: 1")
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
    print(f"visit: {1e3 * statistics.median(times[0] for times in rounds):.3f} ms")
    for column, name in ((1, "on its network thread"), (2, "in a hand-run loop")):
        echo_s = statistics.median(times[column] for times in rounds)
        ratio = statistics.median(times[0] / times[column] for times in rounds)
        print(f"bare paho echo {name}: {1e3 * echo_s:.3f} ms; a visit takes {ratio:.2f} times that")


def memory_mb(process: Process, field: str = "VmRSS") -> float:
    status = Path(f"/proc/{process.popen.pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


def memory(folder: Path, broker: Mosquitto, queries: int) -> None:
    (folder / "network.yaml").write_text(FOUR_YAML)
    watch_memory(folder, broker, hand_plan(), queries)


def fitted(folder: Path, broker: Mosquitto, queries: int) -> None:
    shutil.copytree(Path(__file__).parents[1] / "examples" / "orchard", folder, dirs_exist_ok=True)
    # Its queries come years early, so the batteries are left out.
    network = (folder / "network.yaml").read_text().replace(", lifetime: 365d", "")
    (folder / "network.yaml").write_text(network.replace("battery: 9000, ", ""))
    plan = sensorplan.plan(sensorplan.load_network(folder / "network.yaml"))
    watch_memory(folder, broker, plan, queries)


def watch_memory(folder: Path, broker: Mosquitto, plan: sensorplan.Plan, queries: int) -> None:
    print(f"{plan.name}, {len(plan.nodes)} nodes, queried without pause:")
    structs.replace(plan, schedule=Schedule(0.001)).save(folder / "plan.json")
    with emulated(folder, broker.url), Process(folder, "station", "--link", broker.url) as station:
        command(folder, "deploy", "plan.json")
        started_s = time.perf_counter()
        for mark in (queries // 100, queries // 10, queries // 2, queries):
            while len(station.out) < mark:
                count = len(station.out)
                station.until(lambda count=count: len(station.out) > count)
                time.sleep(0.2)
            print(f"after {mark} queries: {memory_mb(station):.1f} MB", flush=True)
        rate, peak_mb = (
            len(station.out) / (time.perf_counter() - started_s),
            memory_mb(station, "VmHWM"),
        )
        station.stop()
    size = (folder / "state" / "journal.sqlite").stat().st_size / len(station.out)
    print(f"peak {peak_mb:.1f} MB; {rate:.0f} queries a second; {size:.0f} bytes of journal each")


def thousand(folder: Path, broker: Mosquitto) -> None:
    star(folder, 1000, 4000, "mean: 20, sd: 2, noise: 0.1")
    with emulated(folder, broker.url), Process(folder, "station", "--link", broker.url) as station:
        command(folder, "deploy", "plan.json")
        answers = [json.loads(command(folder, "ask", "--json")[0]) for _ in range(6)]
        peak_mb = memory_mb(station, "VmHWM")
    called = statistics.median(len({visit["node"] for visit in a["visits"]}) for a in answers)
    print(
        f"1000 nodes: {called:.0f} called a query, {sum(len(a['silent']) for a in answers)} silent;"
        f" first query {answers[0]['duration_s']:.2f} s,"
        f" then {statistics.median(a['duration_s'] for a in answers[1:]):.2f} s;"
        f" peak {peak_mb:.1f} MB"
    )


def kills(folder: Path, broker: Mosquitto, count: int) -> None:
    audit = asdict(kill_repeatedly(folder, broker.url, count, seed=1))
    print(f"{count} kills: " + ", ".join(f"{name} {value}" for name, value in audit.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="not needed")
    parser.add_argument("--only", choices=["visits", "memory", "fitted", "thousand", "kills"])
    parser.add_argument("--queries", type=int, default=100_000)
    parser.add_argument("--kills", type=int, default=200)
    options = parser.parse_args()
    parts = [
        (visits,),
        (thousand,),
        (kills, options.kills),
        (memory, options.queries),
        (fitted, options.queries // 10),
    ]
    for part, *size in parts:
        if options.only in (None, part.__name__):
            with tempfile.TemporaryDirectory() as name, Mosquitto(Path(name)) as broker:
                part(Path(name), broker, *size)


if __name__ == "__main__":
    main()
