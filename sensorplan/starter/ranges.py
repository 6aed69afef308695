"""A `valid` range from past readings: wide enough for any season, yet short of plain faults."""

import math

import numpy as np
from numpy.typing import NDArray

# What loggers write for "no reading".
_CODES = (-99999.0, -9999.0, -7999.0, -6999.0, -999.9, -999.0, -99.99, -99.9)
_FAULT_GAP = 3
_MARGIN = 4
_SPIKE_MARGIN = 20


def missing_codes(distinct: NDArray[np.float64]) -> list[float]:
    """Return the usual codes for a missing reading that stand far below every other value."""
    is_code = np.isin(distinct, _CODES)
    floor = distinct[~is_code].min(initial=np.inf)
    return [float(code) for code in distinct[is_code] if code < 2 * floor]


def generous_range(distinct: NDArray[np.float64], middle: float) -> tuple[float, float] | None:
    """Return a range from the sorted distinct readings and the median, or None if all are one.

    A reading outside `valid` can never be an answer, so the range errs far to the wide side.
    """
    if len(distinct) < 2:
        return None
    low, high = _bulk(distinct)
    margin = max(_MARGIN * (high - low), 2 * max(abs(low), abs(high)))
    # Pollution, rain and the like are never negative, and their records dwarf the usual range.
    spiky = low >= 0 and high - middle > 2 * (middle - low)
    return -_round_up(margin - low), _round_up(_SPIKE_MARGIN * high if spiky else high + margin)


def _bulk(distinct: NDArray[np.float64]) -> tuple[float, float]:
    """Grow outward from the middle values until a gap far wider than all that is inside."""
    first = len(distinct) // 10
    last = len(distinct) - 1 - first
    above = np.diff(distinct[last:]) > _FAULT_GAP * (distinct[last:-1] - distinct[first])
    last += int(np.argmax(np.append(above, True)))
    below = np.diff(distinct[: first + 1]) > _FAULT_GAP * (distinct[last] - distinct[1 : first + 1])
    first -= int(np.argmax(np.append(below[::-1], True)))
    return float(distinct[first]), float(distinct[last])


def _round_up(value: float) -> float:
    unit = 10.0 ** (math.floor(math.log10(value)) - 1)
    return float(f"{math.ceil(value / unit) * unit:.3g}")
