"""What the station's commands share: logging, stopping, and reaching a station."""

import logging
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import msgspec

from runtime.errors import InputError
from runtime.keys import load_keys
from runtime.links.address import BrokerAddress, parse_broker
from runtime.service.orders import Change, Reading
from runtime.service.remote import reach
from sensorplan.commands.station_options import seconds
from sensorplan.terminal import plain

_HOST = re.compile(r"[\w.-]+(:\d+|\.local)|localhost|\d+(\.\d+){3}")


class _Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        lead = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        return plain(lead + super().format(record))


def log_to(stream: TextIO, name: str = "runtime") -> logging.Logger:
    """Route a logger to a stream. Unlike `print`, it survives a closed pipe or a full disk."""
    handler = logging.StreamHandler(stream)
    handler.setFormatter(_Plain())
    logger = logging.getLogger(name)
    logger.handlers = [handler]
    logger.setLevel(logging.INFO)
    return logger


@contextmanager
def stop_signal() -> Iterator[threading.Event]:
    """Log to stderr, and turn SIGTERM or Ctrl-C into a request to stop. A second Ctrl-C kills."""
    log_to(sys.stderr)
    stop = threading.Event()

    def request(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        stop.set()

    before = {number: signal.signal(number, request) for number in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def parse_place(place: str) -> BrokerAddress | Path:
    if "://" in place or place.startswith(("mqtt:", "mqtts:")):
        return parse_broker(place)
    if place.startswith("serial:"):
        raise InputError("a station is reached through its broker or its state folder, not a port")
    if _HOST.fullmatch(place) and not Path(place).exists():
        raise InputError(f"for a broker, write mqtt://{place}")
    return Path(place)


def send_order(change: Change, place: str, key_file: Path, station: str, wait: str) -> Any:
    """Have the station make a change, and return its receipt."""
    log_to(sys.stderr)
    where, wait_s = parse_place(place), seconds("--wait", wait)
    with reach(where, load_keys(key_file).deploy, wait_s, station) as remote:
        return msgspec.json.decode(remote.order(change))


@contextmanager
def reader(
    place: str, key_file: Path, station: str, wait: str
) -> Iterator[Callable[[Reading], bytes]]:
    """Read a station. A state folder is read directly, with no key and no station running."""
    where, wait_s = parse_place(place), seconds("--wait", wait)
    if isinstance(where, Path):
        from runtime.service.status import serve_reading

        yield partial(serve_reading, where)
    else:
        with reach(where, load_keys(key_file).deploy, wait_s, station) as remote:
            yield remote.order
