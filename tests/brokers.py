"""A real Mosquitto on a loopback port, and a way to wait for things without timing them."""

import getpass
import socket
import subprocess
import time
from contextlib import suppress

import pytest

from runtime.links.address import parse_link
from runtime.links.broker import Broker
from tests.programs import program

PATIENCE_S = 120


def wait_for(condition):
    """Return the condition's first true value. The limit only turns a hang into a failure."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Mosquitto:
    """`settings` follow the listener's line in the configuration."""

    def __init__(self, folder, settings="allow_anonymous true"):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._config = folder / f"mosquitto-{self.port}.conf"
        self._log = self._config.with_suffix(".log")
        self._config.write_text(
            f"user {getpass.getuser()}\nset_tcp_nodelay true\n"
            f"listener {self.port} 127.0.0.1\n{settings}\n"
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with self._log.open("w") as log:
            self._process = subprocess.Popen([program("mosquitto"), "-c", self._config], stderr=log)
        wait_for(self._running)

    def stop(self):
        with suppress(ProcessLookupError):
            self._process.kill()
        self._process.wait()

    def _running(self):
        assert self._process.poll() is None, self._log.read_text()
        return " running" in self._log.read_text()


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as mosquitto:
        yield mosquitto


class Listener:
    """A client that keeps every `(topic, payload)` that it hears on the given topics."""

    def __init__(self, url, *topics):
        self.heard = []
        self.broker = Broker(parse_link(url))
        for topic in topics:
            self.broker.subscribe(topic, lambda at, payload, _: self.heard.append((at, payload)))

    def __enter__(self):
        self.broker.start()
        return self

    def __exit__(self, *_):
        self.broker.close()

    def payloads(self, topic_start=""):
        return [payload for topic, payload in self.heard if topic.startswith(topic_start)]
