"""A fleet behind a real link, in real time."""

import math
import threading
import time
from collections.abc import Callable

from firmware_sim.fleet import Fleet

_POLL_S = 0.2


def serve(
    fleet: Fleet,
    receive: Callable[[float], bytes | None],
    send: Callable[[str, bytes], None],
    stopping: Callable[[], bool],
    divert: Callable[[Callable[[bytes], bool]], None] | None = None,
) -> None:
    """Answer the frames that `receive(timeout_s)` gives through `send(node_id, frame)`.

    With a link's `divert`, they are answered on its own thread, and this one wakes only for delays.
    """
    lock = threading.Lock()

    def take(frame: bytes | None) -> float:
        """Send all that is due, and return when the next frame in flight will be."""
        with lock:
            if frame:
                fleet.post(frame, time.monotonic())
            while delivery := fleet.collect(time.monotonic()):
                send(delivery.node, delivery.frame)
            return fleet.next_s

    if divert:
        divert(lambda frame: take(frame) < math.inf)
    next_s = math.inf
    while not stopping():
        next_s = take(receive(max(0.0, min(_POLL_S, next_s - time.monotonic()))))
