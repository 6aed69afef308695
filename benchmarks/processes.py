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


def measure(command: list[str], folder: Path, cap: int = resource.RLIM_INFINITY) -> Usage:
    """Run a command in `folder`, with at most `cap` bytes of address space."""
    start = time.perf_counter()
    with subprocess.Popen(
        command,
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (cap, cap)),
    ) as child:
        assert child.stdout is not None
        output = child.stdout.read()
        _, status, used = os.wait4(child.pid, 0)
    return Usage(
        time.perf_counter() - start,
        used.ru_utime + used.ru_stime,
        used.ru_maxrss / 1024,
        os.waitstatus_to_exitcode(status),
        output,
    )
