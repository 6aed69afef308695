"""Frames through a broker: raw, at QoS 0, on `PREFIX/node/ID/request` and `…/reply`."""

import queue
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

from runtime.links.broker import Broker

LONGEST_FRAME = 1 << 16
MOST_WAITING = 4096


class MqttLink:
    """Make it before the broker is started. `for_nodes` takes the nodes' end, for an emulator."""

    def __init__(self, broker: Broker, for_nodes: bool = False) -> None:
        heard, said = ("request", "reply") if for_nodes else ("reply", "request")
        self._broker = broker
        self._frames: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._handler: Callable[[bytes], bool] | None = None
        self._topic = cache(partial(_topic, broker, said))
        broker.subscribe(f"{broker.address.prefix}/node/+/{heard}", self._hear)

    @property
    def trouble(self) -> str:
        return self._broker.trouble

    def up(self, wait_s: float) -> bool:
        return self._broker.ready.is_set() or self._broker.ready.wait(wait_s)

    def send(self, node_id: str, frame: bytes) -> None:
        self._broker.publish(self._topic(node_id), frame)

    def receive(self, timeout_s: float) -> bytes | None:
        try:
            return self._frames.get(timeout=max(0.0, timeout_s))
        except queue.Empty:
            return None

    def divert(self, handler: Callable[[bytes], bool]) -> None:
        """Give frames to `handler` on the network's thread, which spares a hand-over.

        If it returns True, `receive` is woken with an empty frame.
        """
        self._handler = handler

    def now(self) -> float:
        return time.monotonic()

    def _hear(self, _topic: str, payload: bytes, _retained: bool) -> None:
        if len(payload) > LONGEST_FRAME:
            return
        if self._handler:
            if not self._handler(payload):
                return
            payload = b""
        if self._frames.qsize() >= MOST_WAITING:
            with suppress(queue.Empty):
                self._frames.get_nowait()
        self._frames.put(payload)


def _topic(broker: Broker, direction: str, node_id: str) -> str:
    return broker.address.topic("node", node_id, direction)
