"""Telling a corrected clock from time that really passed.

Batteries drain by the day, so a Pi that boots in 1970 and then learns the date must not be charged
for the years between. While the station runs, a steady clock says how much time has passed. Only
the time for which it was stopped has to be taken from the wall clock.
"""

from runtime.spec import DAY_S

LONGEST_STOP_S = 400 * DAY_S  # A station may be off for a winter; a longer gap is a wrong clock.
SMALLEST_JUMP_S = 60.0


class JumpWatch:
    """`stopped_s` is the wall time of the accounts' last entry, if they have one."""

    def __init__(self, stopped_s: float | None, now_s: float, steady_s: float) -> None:
        self._stopped_s = stopped_s
        self._started_steady_s = steady_s
        self._anchor_s = now_s if stopped_s is None else stopped_s

    def jump(self, now_s: float, steady_s: float) -> float:
        """Return how far stored times must move to agree with the clock as it now stands."""
        anchor_s = now_s - (steady_s - self._started_steady_s)
        if self._stopped_s is not None and 0 <= anchor_s - self._stopped_s <= LONGEST_STOP_S:
            anchor_s = self._stopped_s
        jump_s = anchor_s - self._anchor_s
        if abs(jump_s) < SMALLEST_JUMP_S:
            return 0.0
        self._anchor_s = anchor_s
        return jump_s
