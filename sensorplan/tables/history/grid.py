"""Putting each node's readings on common rows, a step apart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from runtime.errors import InputError
from runtime.spec import DAY_S
from sensorplan.durations import format_duration
from sensorplan.tables.history.clock import Floats
from sensorplan.tables.history.logfile import Series
from sensorplan.tables.history.options import MAX_CELLS, Options, setting

_COUNTS = np.array([1, 2, 3, 5, 10, 15, 20, 30])
_USUAL_STEPS = np.concatenate(
    [_COUNTS, 60 * _COUNTS, 3600 * np.array([1, 2, 3, 4, 6, 8, 12, 24, 168])]
)
_LONE_ROW_STEP_S = 3600.0


class Grid(NamedTuple):
    """`crowded` counts the readings dropped for another that lay nearer to their row."""

    times_s: Floats
    values: Floats
    step_s: float
    crowded: int


def align(series: Sequence[Series], options: Options) -> Grid:
    """Give each row the reading nearest to it: a query takes one reading, not a mean.

    Each series is in order of time, with no time twice.
    """
    read = [times[~np.isnan(values)] for times, values, _ in series]
    distinct = _distinct(read)
    step = options.every or _step(read, distinct, options.schedule_s)
    if (
        step >= DAY_S
        and np.diff(distinct).min(initial=step) > step / 2
        and not any(s.hold_s for s in series)
    ):
        # Days and months differ in length, so their rows keep the times that they came with.
        rows, times_s = [np.searchsorted(distinct, times) for times in read], distinct
        slots, misses = np.arange(len(distinct)), [np.zeros(len(times)) for times in read]
    else:
        phase = _phase(distinct, step)
        positions = [(times - phase) / step for times in read]
        positions = [at - _own_offset(at) for at in positions]
        rows = [np.floor(at + 0.5).astype(np.int64) for at in positions]
        misses = [np.abs(at - row) for at, row in zip(positions, rows, strict=True)]
        slots = _slots(rows, [s for s in series if s.hold_s], phase, step, len(series))
        times_s = phase + slots * step
    _check_size(len(slots), len(series), step)

    table = np.full((len(slots), len(series)), np.nan)
    crowded = 0
    for column, (one, row, miss) in enumerate(zip(series, rows, misses, strict=True)):
        values = one.values[~np.isnan(one.values)]
        if one.hold_s and len(values):
            table[:, column] = _held(one, times_s)
        if not np.diff(row).all():
            nearest_first = np.lexsort((miss, row))
            best = nearest_first[np.unique(row[nearest_first], return_index=True)[1]]
            crowded += len(row) - len(best)
            row, values = row[best], values[best]
        table[np.searchsorted(slots, row), column] = values
    filled = ~np.isnan(table).all(axis=1)
    return Grid(times_s[filled], table if filled.all() else table[filled], float(step), crowded)


def _distinct(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Return the sorted union, a batch at a time, so that repeats never pile up in memory."""
    union = arrays[0][:0]
    for start in range(0, len(arrays), 100):
        union = np.unique(np.concatenate([union, *arrays[start : start + 100]]))
    return union


def _step(read: Sequence[Floats], distinct: Floats, schedule_s: float | None) -> float:
    """Take the loggers' own interval; failing that the rows', as in the station's sparse log.

    Devices that report when they please have neither, and get their typical interval.
    """
    if len(distinct) < 2:
        return schedule_s or _LONE_ROW_STEP_S
    gaps = [np.diff(times) for times in read if len(times) > 1]
    steady = [step for own in gaps if (step := _steady_gap(own))]
    if 2 * len(steady) > len(gaps):
        return _tidy(float(np.quantile(steady, 0.5, method="lower")))
    between_rows = np.diff(distinct)
    if step := _steady_gap(between_rows):
        return _tidy(step)
    if not gaps or sum(map(len, read)) >= 1.5 * len(distinct):
        return _tidy(float(np.quantile(between_rows, 0.5, method="lower")), slack=np.inf)
    typical = float(np.median([np.median(own) for own in gaps]))
    return max(_tidy(typical, slack=np.inf), schedule_s or 0.0)


def _steady_gap(gaps: Floats) -> float | None:
    usual = float(np.quantile(gaps, 0.5, method="lower"))
    return usual if len(gaps) > 2 and np.mean(np.abs(gaps - usual) <= 0.2 * usual) >= 0.7 else None


def _tidy(gap_s: float, slack: float = 0.06) -> float:
    """Return the usual interval within `slack` of a measured one, or else that one, rounded."""
    distances = np.abs(np.log(_USUAL_STEPS / gap_s))
    if distances.min() <= min(slack, 0.5):
        return float(_USUAL_STEPS[distances.argmin()])
    return float(round(gap_s) if gap_s > 5 else f"{gap_s:.2g}")


def _phase(distinct: Floats, step: float) -> float:
    """Return how far past a multiple of the step the rows fall."""
    phases, counts = np.unique(np.round(distinct % step, 3), return_counts=True)
    if 2 * counts.max() > len(distinct):
        return float(phases[counts.argmax()])
    return float(round(4 * _own_offset(distinct / step)) / 4 * step)


def _own_offset(positions: Floats) -> float:
    """Return the share of a step by which a logger keeps off the rows, if it keeps a beat at all.

    Without it, one that logs midway between rows would fall now on one side and now on the other.
    """
    sample = positions[:: len(positions) // 200 + 1]
    beat = np.exp(2j * np.pi * (sample % 1)).mean() if len(sample) > 2 else 0j
    return float(round(np.angle(beat) / (2 * np.pi), 3)) if abs(beat) > 0.9 else 0.0


def _slots(
    rows: Sequence[np.ndarray], held: Sequence[Series], phase: float, step: float, width: int
) -> np.ndarray:
    slots = _distinct(rows)
    if not (held := [one for one in held if len(one.times_s)]):
        return slots
    first = int(np.ceil((min(one.times_s[0] for one in held) - phase) / step))
    last = int((max(one.times_s[-1] for one in held) - phase) // step)
    _check_size(last - first, width, step)
    return np.union1d(slots, np.arange(first, last + 1))


def _held(series: Series, times_s: Floats) -> Floats:
    latest = np.searchsorted(series.times_s, times_s, side="right") - 1
    stands = (latest >= 0) & (times_s - series.times_s[latest] <= series.hold_s)
    return np.where(stands, series.values[latest], np.nan)


def _check_size(rows: int, width: int, step: float) -> None:
    if rows * width > MAX_CELLS:
        cause = f"at a row every {format_duration(step)} the history has {rows * width:,} cells"
        limit = f"the limit is {MAX_CELLS // 10**6} million"
        raise InputError(f"{cause}, and {limit}; set a longer step, as in {setting('every', '1h')}")
