"""What one process costs. Callers stay light: a child starts with its parent's peak memory."""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

SENSORPLAN = str(Path(sys.executable).with_name("sensorplan"))


class Usage(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float
    status: int
    output: str


class Child(subprocess.Popen[str]):
    """A command that runs in `folder`, with at most `cap` bytes of address space."""

    def __init__(self, command: list[str], folder: Path, cap: int = resource.RLIM_INFINITY) -> None:
        self._start = time.perf_counter()
        super().__init__(
            command,
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (cap, cap)),
        )

    def finish(self) -> Usage:
        assert self.stdout is not None
        with self.stdout:
            output = self.stdout.read()
        _, status, used = os.wait4(self.pid, 0)
        self.returncode = os.waitstatus_to_exitcode(status)
        wall_s, cpu_s = time.perf_counter() - self._start, used.ru_utime + used.ru_stime
        return Usage(wall_s, cpu_s, used.ru_maxrss / 1024, self.returncode, output)


def measure(command: list[str], folder: Path, cap: int = resource.RLIM_INFINITY) -> Usage:
    return Child(command, folder, cap).finish()
