"""Devices' readings appended to a `time,node,value` file, which `history:` reads as it is."""

import io
import math
import os
import queue
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import BinaryIO
from zoneinfo import ZoneInfo

from runtime.devices.devices import Devices
from runtime.devices.feed import Sample
from runtime.devices.spec import Device
from runtime.errors import InputError
from runtime.links.address import parse_broker
from runtime.links.broker import Broker
from runtime.spec import Node
from sensorplan.network.loading import LoadedNetwork, load_network
from sensorplan.network.paths import resolve
from sensorplan.operating import stop_signal
from sensorplan.outputs import check_folder
from sensorplan.spreadsheet import write_rows
from sensorplan.terminal import say, say_json, say_table, warn

HEADER = b"time,node,value"
DEFAULT_EVERY_S = 300.0
TICK_S = 0.25


def record_devices(
    path: Path,
    url: str,
    output: Path | None,
    duration_s: float | None,
    every_s: float | None,
    as_json: bool,
) -> None:
    address, network = parse_broker(url), load_network(path, for_planning=False)
    nodes = [node for node in network.nodes if node.device]
    if not nodes:
        raise InputError(f"{path}: no node has a `device`, so there is nothing to record")
    output, schedule = output or _history_file(network), network.schedule
    every_s = every_s or (schedule.every_s if schedule else DEFAULT_EVERY_S)
    with stop_signal() as stop, _appending(output) as file, Broker(address) as broker:
        recorder = Recorder(nodes, broker, file, ZoneInfo(schedule.timezone) if schedule else UTC)
        broker.start()
        warn(f"recording {len(nodes):,} devices to {output}; Ctrl-C stops")
        recorder.run(duration_s or math.inf, every_s, stop)

    question = "What do the devices read?"
    if as_json:
        say_json({"question": question, "file": str(output), "readings": recorder.counts})
    else:
        say(f"{question} {sum(recorder.counts.values()):,} readings were added to {output}.")
        say_table(["Node", "Readings"], ([node, f"{n:,}"] for node, n in recorder.counts.items()))
    for node in nodes:
        if node.device and not recorder.counts[node.id]:
            warn(f"warning: no new reading from {node.id} on {node.device.source.topic}")


class Recorder:
    """Writes each new sample once. A retained one may be in the file already, so it is left out."""

    def __init__(self, nodes: Sequence[Node], broker: Broker, file: BinaryIO, zone: tzinfo) -> None:
        self.counts = {node.id: 0 for node in nodes}
        self._file = file
        self._zone = zone
        self._ids: dict[Device, list[str]] = {}
        for node in nodes:
            assert node.device is not None
            self._ids.setdefault(node.device, []).append(node.id)
        self._quiet_since_s = dict.fromkeys(self._ids, -math.inf)
        self._samples: queue.SimpleQueue[tuple[Device, Sample]] = queue.SimpleQueue()
        self._devices = Devices(broker, lambda *heard: self._samples.put(heard))
        self._devices.follow(nodes)

    def run(self, duration_s: float, every_s: float, stop: threading.Event) -> None:
        until_s = time.monotonic() + duration_s
        while (now_s := time.monotonic()) < until_s and not stop.is_set():
            for device, since_s in self._quiet_since_s.items():
                if now_s - since_s >= every_s and self._devices.ask(device):
                    self._quiet_since_s[device] = now_s
            stop.wait(min(TICK_S, until_s - now_s))
            self._write()

    def _write(self) -> None:
        rows, epoch_s = [], time.time() - time.monotonic()
        with suppress(queue.Empty):
            while True:
                device, sample = self._samples.get_nowait()
                if sample.retained or not math.isfinite(sample.value):
                    continue
                # A reply leaves the rhythm of the requests alone; a push postpones the next.
                if sample.taken_s > self._quiet_since_s[device] + device.wait_s:
                    self._quiet_since_s[device] = sample.taken_s
                at = datetime.fromtimestamp(round(epoch_s + sample.taken_s), self._zone)
                for node_id in self._ids[device]:
                    rows.append((at.isoformat(), node_id, sample.value))
                    self.counts[node_id] += 1
        if rows:
            text = io.StringIO()
            write_rows(text, rows)
            self._file.write(text.getvalue().encode())
            self._file.flush()
            os.fsync(self._file.fileno())


@contextmanager
def _appending(path: Path) -> Iterator[BinaryIO]:
    """Open our own kind of file at the start of a new line. Any other is left untouched."""
    check_folder(path)
    with path.open("a+b") as file:
        file.seek(0)
        first = file.readline(100)
        if first and first.removeprefix(b"\xef\xbb\xbf").strip() != HEADER:
            raise InputError(
                f"{path} does not start with the line {HEADER.decode()}, so it was left alone; "
                "record to a new file with -o, and list both under `history`"
            )
        if first:
            file.seek(-1, os.SEEK_END)
        file.write(HEADER + b"\n" if not first else b"" if file.read(1) == b"\n" else b"\n")
        file.flush()
        yield file


def _history_file(network: LoadedNetwork) -> Path:
    names = network.history_section.path if network.history_section else ()
    if len(names) != 1 or Path(names[0]).suffix.lower() != ".csv" or set(names[0]) & set("*?["):
        raise InputError(f"{network.path}: `history` names no single CSV, so give one with -o")
    return resolve(network.path.parent, names[0])
