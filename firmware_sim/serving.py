"""A fleet behind a real link, in real time."""

import time
from collections.abc import Callable

from firmware_sim.fleet import Fleet

_POLL_S = 0.2


def serve(
    fleet: Fleet,
    receive: Callable[[float], bytes | None],
    send: Callable[[str, bytes], None],
    stopping: Callable[[], bool],
) -> None:
    """Answer the frames that `receive(timeout_s)` gives through `send(node_id, frame)`."""
    while not stopping():
        frame = receive(max(0.0, min(_POLL_S, fleet.next_s - time.monotonic())))
        if frame is not None:
            fleet.post(frame, time.monotonic())
        while delivery := fleet.collect(time.monotonic()):
            send(delivery.node, delivery.frame)
