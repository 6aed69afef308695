"""Boards as MicroPython processes with a 64 KB heap, running the files that `firmware` writes."""

import os
import select
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from runtime.caller import Caller, Patience
from runtime.driver import Driver
from runtime.links.address import PortAddress, parse_link
from runtime.links.connection import connect
from runtime.node import frames, wire
from runtime.spec import Node
from runtime.station import Station
from sensorplan.firmware.files import node_files, write_files
from tests.brokers import PATIENCE_S, wait_for
from tests.emulated import KEYS, NOON, draws_for
from tests.networks import FOUR_NODES
from tests.programs import program

EAGER = Patience(reply_s=0.2, attempts=1)
COUNTER = "n = 0\n\ndef read():\n    global n\n    n += 1\n    return n\n"
CLIENT = Path(__file__).with_name("small_client.py").read_text() + "\nmqtt_client = Client\n"


def _script_queries(plan, count):
    """Run queries through `read`. Return the readings that each node gave, and the answers."""
    logs, answers = {node.id: [] for node in plan.nodes}, []
    for run in range(count):
        sensor = draws_for(plan).run(run)[1]

        def read(name, sensor=sensor):
            logs[name].append(sensor(list(logs).index(name)))
            return logs[name][-1]

        answers.append(Station(plan).query(read, NOON))
    return logs, answers


def _scripted_sensor(path, readings):
    """Return hooks that give these readings. They wait in a file, and so take no heap."""
    path.write_text("".join(f"{reading!r}\n" for reading in readings))
    return f"log = open({str(path)!r})\n\ndef read():\n    return float(log.readline())\n"


@contextmanager
def running(folder, console=subprocess.PIPE, heap_kb=64):
    """Run a board's folder. Its console is the process's stdin and stdout."""
    command = [program("micropython"), "-X", f"heapsize={heap_kb}k", "main.py"]
    with subprocess.Popen(command, 0, cwd=folder, stdin=console, stdout=console) as process:
        try:
            yield process
        finally:
            process.kill()


def board(folder, files, hooks):
    write_files(files, folder)
    (folder / "hooks.py").write_text(hooks)
    # The Unix port takes TLS's buffers from the heap.
    return running(folder, heap_kb=192 if "ca.der" in files else 64)


class Consoles:
    """A link to boards' consoles, given as {id: process}."""

    def __init__(self, boards):
        self.boards = boards
        self.decoders = {process.stdout: wire.Decoder() for process in boards.values()}
        self._frames, self._heard = [], b""

    def send(self, node_id, frame):
        self.boards[node_id].stdin.write(wire.encode(frame))

    def receive(self, timeout_s):
        until_s = self.now() + timeout_s
        while not self._frames and (left_s := until_s - self.now()) > 0:
            for stream in select.select(list(self.decoders), [], [], left_s)[0]:
                data = os.read(stream.fileno(), 4096)
                assert data, f"a board has crashed: {self._heard[-500:]}"
                self._heard = self._heard[-500:] + data
                self._frames += self.decoders[stream].feed(data)
        return self._frames.pop(0) if self._frames else None

    def now(self):
        return time.monotonic()


class Radio(Consoles):
    """Hands each frame that is for a neighbour to the board with that address."""

    def receive(self, timeout_s):
        frame = super().receive(timeout_s)
        while frame and frame[0] in (frames.PASS, frames.ACK):
            addresses = {frames.address_of(name): name for name in self.boards}
            self.send(addresses[frames.address_in(frame)], frame)
            frame = super().receive(timeout_s)
        return frame


def on_boards_and_by_read(folder, plan, count):
    """Return the answers that boards give, and those that `read` gives to the same readings."""
    logs, expected = _script_queries(plan, count)
    with ExitStack() as stack:
        boards = {}
        for name in plan.routes.radios if plan.routes else plan.order:
            files = node_files(Node(name), KEYS, PortAddress("console"), plan.travel.relay)
            hooks = _scripted_sensor(folder / f"{name}.log", logs.get(name, ()))
            boards[name] = stack.enter_context(board(folder / name, files, hooks))
        driver = Driver(Station(plan), KEYS, Radio(boards), patience=Patience(PATIENCE_S))
        return [driver.query(NOON).answer for _ in expected], expected


@contextmanager
def on_broker(folder, url, node=FOUR_NODES[0]):
    """Run a node whose nth reading is n. Yield it with a function that reads it once."""
    files = node_files(node, KEYS, parse_link(url))
    with (
        board(folder / "board", files, COUNTER + CLIENT) as process,
        connect(parse_link(url)) as ours,
    ):
        caller = Caller(KEYS, ours.link, patience=EAGER)
        wait_for(
            lambda: caller.greet(caller.peer(node.id)) and caller.listen(ours.link.now() + 0.1)
        )
        caller.patience = Patience(PATIENCE_S)
        yield process, lambda: caller.read(node, 0)
