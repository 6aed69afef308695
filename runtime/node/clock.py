"""A board's time since boot. MicroPython's own count of milliseconds wraps within weeks."""

import time


class Clock:
    """It must be read at least every few days, which the node's loop does."""

    def __init__(self) -> None:
        self._ticks = time.ticks_ms()  # type: ignore[attr-defined]
        self._uptime_ms: int = 0

    def uptime_ms(self) -> int:
        ticks = time.ticks_ms()  # type: ignore[attr-defined]
        passed_ms: int = time.ticks_diff(ticks, self._ticks)  # type: ignore[attr-defined]
        self._ticks, self._uptime_ms = ticks, self._uptime_ms + passed_ms
        return self._uptime_ms
