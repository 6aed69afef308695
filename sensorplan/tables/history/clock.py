"""A file's timestamps as Unix seconds: the order of its dates, its zone, and clock changes."""

from collections.abc import Sequence
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorplan.problems import quoted
from sensorplan.tables.history.options import setting
from sensorplan.tables.history.stamps import ORDERS, parse_stamp

Floats = NDArray[np.float64]


class TimeError(ValueError):
    """`index` is that of the text at fault."""

    def __init__(self, cause: str, index: int) -> None:
        super().__init__(cause)
        self.index = index


class DateOrderError(TimeError):
    """The dates can be read in more than one order."""


def wall_times(texts: Sequence[str], order: str | None) -> tuple[Floats, Floats, str | None]:
    """Return the time on the writer's clock and its offset for each text, NaN where there is none.

    The third result is the order of day and month, if the dates proved one.
    """
    if (plain := _iso(texts)) is not None:
        return *plain, None
    stamps = np.array([parse_stamp(text) for text in texts]).reshape(-1, 4)
    readable = np.isfinite(stamps[:, :3]).sum(axis=0)
    likely = [i for i in range(3) if readable[i] == readable.max()]
    if order is not None:
        likely = [ORDERS.index(order)]
        if readable[likely[0]] < 0.99 * readable.max():
            index = int(np.argmax(np.isnan(stamps[:, likely[0]]) & ~np.isnan(stamps[:, :3]).all(1)))
            raise TimeError(f"{quoted(texts[index])} is not a date in the order {order}", index)
    wall = stamps[:, likely[0]]
    for rival in likely[1:]:
        if not np.array_equal(wall, stamps[:, rival], equal_nan=True):
            index = int(np.nanargmax(np.abs(wall - stamps[:, rival]) > 0))
            raise DateOrderError(_ambiguity(texts[index], stamps, likely, index), index)
    return wall, stamps[:, 3], ORDERS[likely[0]] if len(likely) == 1 else None


def _iso(texts: Sequence[str]) -> tuple[Floats, Floats] | None:
    """Read a column that is wholly in one ISO 8601 form, ten times quicker than cell by cell."""
    sample = texts[0] if len(texts) > 1000 else ""
    if sample[4:5] + sample[7:8] + sample[13:14] + sample[16:17] != "--::":
        return None
    zulu = "Z" if sample.endswith("Z") else ""
    form = f"%Y-%m-%d{sample[10]}%H:%M:%S{'.%f' if '.' in sample else ''}"
    if not all(text.endswith(zulu) for text in texts):
        return None
    try:
        parsed = pd.to_datetime(
            [text.removesuffix(zulu) for text in texts], format=form, cache=False
        )
    except ValueError:
        return None
    return _seconds(parsed), np.full(len(texts), 0.0 if zulu else np.nan)


def _ambiguity(text: str, stamps: Floats, likely: list[int], index: int) -> str:
    readings = " or ".join(
        f"{datetime.fromtimestamp(stamps[index, i], UTC):%d %B %Y} ({ORDERS[i]})"
        for i in likely
        if not np.isnan(stamps[index, i])
    )
    tightest = min(likely, key=lambda i: np.nanmax(stamps[:, i]) - np.nanmin(stamps[:, i]))
    mend = f"say which, as in {setting('dates', ORDERS[tightest])}"
    return f"the date in {quoted(text)} is ambiguous: it may be {readings}; {mend}"


def localise(wall: Floats, nodes: NDArray[np.intp], timezone: str) -> tuple[Floats, bool]:
    """Return the Unix times of wall-clock times in file order, and whether the clock ever shifts.

    An hour that autumn repeats is told apart by each node's order of rows. A clock that shows a
    time which spring skips is not one that shifts, so it is read as standard time throughout.
    """
    zone = ZoneInfo(timezone)
    # Offsets change on the quarter hour, so each quarter is looked up once.
    codes, quarters = pd.factorize(wall // 900 * 900)
    clocks = [datetime.fromtimestamp(at, UTC).replace(tzinfo=zone) for at in quarters]
    first, second = (
        np.array([_offset_s(clock.replace(fold=fold)) for clock in clocks])[codes]
        for fold in (0, 1)
    )
    skipped = first < second
    if skipped.any() and np.ptp(wall % 86_400) > 0:
        year = clocks[0].year
        return wall - min(
            _offset_s(datetime(year, month, 1, tzinfo=zone)) for month in (1, 7)
        ), False
    newest_first = np.count_nonzero(np.diff(wall) < 0) > np.count_nonzero(np.diff(wall) > 0)
    latest: dict[tuple[int, float], float] = {}
    for row in np.flatnonzero(first > second)[:: -1 if newest_first else 1]:
        night = (int(nodes[row]), round(wall[row] / 86_400))
        if wall[row] <= latest.get(night, -np.inf):
            first[row], latest[night] = second[row], np.inf
        else:
            latest[night] = wall[row]
    return wall - first, True


def _offset_s(clock: datetime) -> float:
    offset = clock.utcoffset()
    return offset.total_seconds() if offset else 0.0


def _seconds(times: pd.DatetimeIndex) -> Floats:
    seconds: Floats = (times.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return seconds
