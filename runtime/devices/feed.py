"""One device's messages, sifted into samples. It does no I/O and reads no clock."""

import logging
import math
from collections import deque
from dataclasses import dataclass

from runtime.devices.messages import Message, read_message
from runtime.devices.spec import Device, Source

log = logging.getLogger(__name__)

# With no timestamp, only the gap tells a message that came twice from a steady value.
REPEAT_S = 1.0
CLOCK_SLACK_S = 60.0
REMEMBERED = 32


@dataclass(frozen=True, eq=False)
class Sample:
    """`taken_s` is on the steady clock. `retained` marks one that the broker had kept."""

    value: float
    taken_s: float
    retained: bool


class Feed:
    """`latest` is the newest sample whose age is known."""

    def __init__(self, device: Device, started_s: float) -> None:
        self.device = device
        self.started_s = started_s
        self.latest: Sample | None = None
        self._stamped: deque[str] = deque(maxlen=REMEMBERED)
        self._last = (b"", -math.inf)
        self._warned: set[str] = set()

    def held(self, now_s: float) -> Sample | None:
        """Return the latest sample, unless it is too old."""
        latest = self.latest
        return latest if latest and now_s - latest.taken_s <= self.device.max_age_s else None

    def hear(
        self, source: Source, payload: bytes, retained: bool, now_s: float, unix_s: float
    ) -> Sample | None:
        """Take in a message, and return the sample if it is a new one."""
        if not payload:  # Someone cleared a retained message.
            return None
        try:
            message = read_message(source, payload)
        except ValueError as error:
            if self.latest is None:  # Devices may also send other things on the same topic.
                self._warn(source.topic, f"a message holds no reading: {error}")
            return None
        if self._is_repeat(source, message, payload, retained, now_s):
            return None
        age_s = math.nan if message.at_s is None else unix_s - message.at_s
        if not age_s > -CLOCK_SLACK_S:
            if retained:
                return None
            age_s = 0.0
        elif age_s > self.device.max_age_s and not retained:
            self._warn(source.topic, f"a message is dated {message.stamp}, which is past max_age")
        sample = Sample(message.value, now_s - max(0.0, age_s), retained)
        if self.latest and sample.taken_s < self.latest.taken_s:
            return None
        self.latest = sample
        return sample

    def _is_repeat(
        self, source: Source, message: Message, payload: bytes, retained: bool, now_s: float
    ) -> bool:
        if message.stamp is not None:
            key = f"{message.stamp:.100} {message.value}"
            if key in self._stamped:
                return True
            self._stamped.append(key)
            return False
        # A bridge that leaves its timestamps out replays its cache, byte for byte, on restarting.
        if payload == self._last[0] and (source.time or now_s - self._last[1] < REPEAT_S):
            return True
        self._last = (payload, -math.inf if retained else now_s)
        return False

    def _warn(self, topic: str, trouble: str) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            log.warning("%s: %s", topic, trouble)
