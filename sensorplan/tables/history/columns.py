"""Telling a column of readings from the others that loggers and people keep."""

import re
from collections.abc import Collection

import numpy as np

from sensorplan.tables.history.clock import Floats
from sensorplan.tables.history.quantities import is_bare_quantity, quantity_of
from sensorplan.tables.sheet import SUMMARIES, key_of

COUNTERS = ("", "record", "entry_id", "index", "no", "nr", "n", "row", "id", "unnamed_0", "seq")
_NOT_NODES = (
    *SUMMARIES,
    *("min", "max", "minimum", "maximum", "median", "std", "stdev", "count", "status", "setpoint"),
    *(
        "latitude",
        "longitude",
        "elevation",
        "lat",
        "lon",
        "serial_number",
        "high_alarm",
        "low_alarm",
    ),
)
_ABOUT_A_NODE = ("bat", "batt", "battery", "vbat", "rssi", "snr", "qc", "flag", "quality", "status")
REMARKS = re.compile(
    r"(notes?|comments?|remarks?)$|.*lgr_s_n|coupler|host_conn|end_of_file|stopped"
)


def takes_turns(values: Floats) -> bool:
    """Whether a column looks like nodes' numbers: whole, equally common, and in turn or in runs."""
    counts = np.unique(values, return_counts=True)[1]
    changes = np.count_nonzero(np.diff(values))
    even = len(counts) > 1 and counts.min() >= max(10, 0.8 * counts.max())
    in_turn = changes > 0.95 * len(values) or changes == len(counts) - 1
    return bool(even and in_turn and not (values % 1).any())


def is_aside(heading: str, keys: Collection[str] = ()) -> bool:
    """Whether a column of numbers is one that loggers and people keep beside their readings."""
    is_health = is_bare_quantity(heading) and quantity_of(heading) in ("battery", "signal")
    node, _, last = key_of(heading).rpartition("_")
    return is_health or key_of(heading) in _NOT_NODES or (last in _ABOUT_A_NODE and node in keys)


def counts_rows(values: Floats) -> bool:
    """Whether a column mostly goes up or down by one, as row numbers do."""
    by_one = np.count_nonzero(np.abs(np.diff(values)) == 1)
    whole = not np.nansum(values % 1)
    return bool(
        whole and 2 * by_one >= len(values) - 1 and 2 * len(np.unique(values)) > len(values)
    )
