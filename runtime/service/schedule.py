"""When scheduled queries fall due. Times are Unix seconds, and nothing here reads a clock.

Slots follow the local clock. A window includes its start and not its end. Periods of up to an hour
run evenly through a change of summer time; longer ones keep their place on the clock's face.
"""

import math
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from runtime.spec import DAY_S, Schedule

HOUR_S = 3600.0
_EPOCH = datetime(1970, 1, 1)
_HAIR_S = 1e-4  # Wider than the rounding in a Unix time, so a slot is never later than itself.


def queries_per_day(schedule: Schedule) -> float:
    if schedule.between_s is None:
        return DAY_S / schedule.every_s
    return math.ceil(_window_s(schedule) / schedule.every_s - 1e-9) / _days_apart(schedule)


def next_slot(schedule: Schedule, now_s: float) -> float:
    """Return the first slot after `now_s`."""
    return min(slot for slot, _ in _slots_around(schedule, now_s) if slot > now_s + _HAIR_S)


def open_slot(schedule: Schedule, now_s: float) -> float | None:
    """Return the slot that may still be served: under half a period old, its window not closed."""
    for slot, closes_s in _slots_around(schedule, now_s):
        if slot <= now_s + _HAIR_S < min(slot + schedule.every_s / 2, closes_s):
            return slot
    return None


class Timetable:
    """Serves each slot once. Missed slots are dropped, so no jump of the clock brings a burst.

    `served_s` is the last slot served. It is only compared for equality, so a slot served by a
    clock that ran far ahead locks nothing out. `steady_s` is read from a clock that never jumps.
    """

    def __init__(self, served_s: float | None = None) -> None:
        self.served_s = served_s
        self._served_steady_s = -math.inf

    def take(self, schedule: Schedule, now_s: float, steady_s: float) -> bool:
        """Say whether a query is due, and if so count its slot as served."""
        slot = open_slot(schedule, now_s)
        too_soon = steady_s - self._served_steady_s < schedule.every_s / 2
        if slot is None or slot == self.served_s or too_soon:
            return False
        self.served_s, self._served_steady_s = slot, steady_s
        return True


def _slots_around(schedule: Schedule, now_s: float) -> list[tuple[float, float]]:
    """Return slots on both sides of `now_s`, each with the time at which its window closes."""
    zone, every_s = ZoneInfo(schedule.timezone), schedule.every_s
    offset = datetime.fromtimestamp(now_s, UTC).astimezone(zone).utcoffset() or timedelta()
    face_s = now_s + offset.total_seconds()

    def instant(on_face_s: float) -> float:
        return (_EPOCH + timedelta(seconds=on_face_s)).replace(tzinfo=zone).timestamp()

    def near(elapsed_s: float) -> list[float]:
        return [(math.floor(elapsed_s / every_s) + k) * every_s for k in range(-1, 3)]

    if schedule.between_s is None:
        if every_s > HOUR_S:
            return [(instant(slot), math.inf) for slot in near(face_s)]
        return [(slot - offset.total_seconds(), math.inf) for slot in near(face_s)]
    apart, length_s = _days_apart(schedule), _window_s(schedule)
    today = int(face_s // DAY_S) // apart * apart
    slots = []
    for day in range(today - apart, today + 3 * apart, apart):
        start_s = day * DAY_S + schedule.between_s[0]
        opens_s, closes_s = instant(start_s), instant(start_s + length_s)
        if every_s > HOUR_S:
            found = [instant(start_s + k * every_s) for k in range(math.ceil(length_s / every_s))]
        else:
            found = [opens_s + after for after in near(max(0.0, now_s - opens_s)) if after >= 0]
        slots += [(slot, closes_s) for slot in found if slot < closes_s - _HAIR_S]
    return slots


def _window_s(schedule: Schedule) -> float:
    assert schedule.between_s is not None
    return (schedule.between_s[1] - schedule.between_s[0]) % DAY_S or DAY_S


def _days_apart(schedule: Schedule) -> int:
    return math.ceil(schedule.every_s / DAY_S)
