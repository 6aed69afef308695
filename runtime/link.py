"""What carries frames between the station and its nodes: the emulator, MQTT or a serial port."""

from typing import Protocol


class Link(Protocol):
    """A link may lose, repeat, reorder or damage frames, and anyone may write to it."""

    def send(self, node_id: str, frame: bytes) -> None:
        """Send a frame towards a node. A link that is down drops it."""

    def receive(self, timeout_s: float) -> bytes | None:
        """Return the next frame from any node, or None once `timeout_s` has passed."""

    def now(self) -> float:
        """Return seconds on a clock that never jumps."""
