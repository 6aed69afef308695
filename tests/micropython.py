"""Boards as MicroPython processes with a 64 KB heap, running the files that `firmware` writes."""

import os
import select
import subprocess
import time
from contextlib import contextmanager

from runtime.node import wire
from sensorplan.firmware.files import write_files
from tests.programs import program


def scripted_sensor(readings):
    return f"READINGS = {list(readings)!r}\n\ndef read():\n    return READINGS.pop(0)\n"


@contextmanager
def board(folder, files, hooks):
    """Run a board. Its console is the process's stdin and stdout."""
    write_files(files, folder)
    (folder / "hooks.py").write_text(hooks)
    command = [program("micropython"), "-X", "heapsize=64k", "main.py"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, cwd=folder, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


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
