"""A fleet as a link, on a virtual clock: waiting takes no real time."""

from firmware_sim.fleet import Fleet


class EmulatedLink:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self._now_s = 0.0

    def send(self, node_id: str, frame: bytes) -> None:
        self.fleet.post(frame, self._now_s, node_id)

    def receive(self, timeout_s: float) -> bytes | None:
        # The shortest wait still moves the clock, however far on it is.
        until_s = self._now_s + (timeout_s if timeout_s > 1e-6 else 1e-6)
        delivery = self.fleet.collect(until_s)
        if delivery is None:
            self._now_s = until_s
            return None
        if delivery.at_s > self._now_s:
            self._now_s = delivery.at_s
        return delivery.frame

    def now(self) -> float:
        return self._now_s

    def wait_until(self, at_s: float) -> None:
        """Let time pass with no station listening."""
        while self.fleet.collect(at_s):
            pass
        self._now_s = max(self._now_s, at_s)
