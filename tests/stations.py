"""Emulated nodes and stations on real links: in threads, or as processes of the command line."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from firmware_sim.fleet import Fleet
from firmware_sim.ports import nodes_end
from firmware_sim.serving import serve
from runtime.draws import Draws
from runtime.keys import Keys
from runtime.links.address import parse_link
from runtime.links.connection import connect
from runtime.service.journal import Journal
from runtime.service.remote import reach
from runtime.service.service import Service, Settings
from tests.brokers import PATIENCE_S, wait_for
from tests.networks import FOUR_NODES

KEYS = Keys(bytes(range(32)))
# No retry may come of a slow machine, or spending would differ from run to run.
UNHURRIED = f"?timeout={PATIENCE_S}"
SENSORPLAN = [sys.executable, "-c", "from sensorplan.cli import main; main()"]


def four_fleet(emulation=None, seed=0, keys=KEYS, signals=None, nodes=FOUR_NODES):
    signals = signals or Draws([node.prior for node in nodes], seed)
    return Fleet(nodes, keys, signals, emulation, seed)


def sensing(fleet):
    return sum(meter.sensing for meter in fleet.meters.values())


@contextmanager
def in_thread(work):
    """Run `work(stop)` for the length of the block. Its failure fails the test."""
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work, stop)
        try:
            yield stop
        finally:
            stop.set()
            running.result()


@contextmanager
def nodes_on(url, fleet, passes=lambda: True):
    """Serve a fleet. A frame for which `passes()` is false never reaches it."""
    with nodes_end(parse_link(url)) as end:

        def receive(timeout_s):
            frame = end.receive(timeout_s)
            return frame if frame and passes() else None

        with in_thread(lambda stop: serve(fleet, receive, end.send, stop.is_set)):
            yield end


class Operator:
    def __init__(self, remote, answers):
        self._remote = remote
        self.answers = answers

    def order(self, action):
        return json.loads(self._remote.order(action))


@contextmanager
def station_on(url, folder, keys=KEYS, **settings):
    """Run a service, and give an operator who reaches it through its folder."""
    answers = []

    def work(stop):
        with Journal(folder) as journal, connect(parse_link(url), station=journal.id) as connection:
            Service(journal, keys, connection, stop, Settings(**settings), keep).run()

    def keep(answer):
        answers.append(json.loads(answer))

    with in_thread(work) as stop, reach(folder, keys.deploy, PATIENCE_S) as remote:
        operator = Operator(remote, answers)
        operator.stop = stop
        yield operator


class Process:
    """A `sensorplan` command in the background, with the lines that it has printed so far."""

    def __init__(self, folder, *arguments, **environment):
        self.out, self.err = [], []
        self.popen = subprocess.Popen(
            [*SENSORPLAN, *map(str, arguments)],
            cwd=folder,
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self._readers = [
            threading.Thread(target=lines.extend, args=[pipe])
            for lines, pipe in ((self.out, self.popen.stdout), (self.err, self.popen.stderr))
        ]
        for reader in self._readers:
            reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.popen.kill()
        self.wait()

    def wait(self):
        status = self.popen.wait(PATIENCE_S)
        for reader in self._readers:
            reader.join()
        self.popen.stdout.close()
        self.popen.stderr.close()
        return status

    def stop(self):
        self.popen.terminate()
        return self.wait()

    def until(self, condition):
        def holds():
            assert self.popen.poll() is None, "".join(self.err)
            return condition()

        return wait_for(holds)

    def logs(self, text):
        return self.until(lambda: any(text in line for line in self.err))


def sensorplan(folder, *arguments, status=0, **environment):
    """Run a command to its end, and return its stdout and stderr."""
    with Process(folder, *arguments, **environment) as process:
        assert process.wait() == status, "".join(process.err)
    return "".join(process.out), "".join(process.err)
