"""What each column of a log is for: a node's id, a quantity's name, or readings."""

import math
from collections import Counter
from typing import NamedTuple

from sensorplan.problems import listed
from sensorplan.tables.history.header import Header, named_column
from sensorplan.tables.history.options import Options, setting
from sensorplan.tables.numbers import is_blank, parse_figure
from sensorplan.tables.sheet import key_of

_NODE_KEYS = (
    *("node", "node_id", "nodeid", "entity_id", "sensor", "sensor_id", "sensorid", "device_id"),
    *("deviceid", "device", "dev_eui", "deveui", "mote", "moteid", "mote_id", "logger_id"),
    *("logger", "station", "station_id", "stationid", "id", "site", "site_id", "location", "name"),
)
_QUANTITY_KEYS = ("field", "variable", "parameter", "quantity", "metric", "measurement", "type")
VALUE_KEYS = ("value", "state", "reading", "val", "measurement", "result")
_INFLUX_OWN = ("", "result", "table", "_start", "_stop", "_time", "_value", "_field")
_REMARK_KEYS = ("note", "notes", "comment", "comments", "remarks", "status", "flag", "quality")
_UNIT_KEYS = ("unit", "units", "unit_of_measurement")


class Layout(NamedTuple):
    """`labels` are the columns that may name nodes, the likeliest first; none in a wide table."""

    labels: tuple[int, ...]
    quantity: int | None
    unit: int | None
    values: tuple[int, ...]


def find_layout(header: Header, options: Options) -> Layout:
    sheet, headings = header.sheet, header.headings
    taken = {*header.times, *header.spare}
    free = [at for at, name in enumerate(headings) if at not in taken and not options.ignores(name)]
    named = tuple(named_column(sheet, name, "node") for name in options.node)
    if {"_value", "_field"} <= set(headings):
        tags = tuple(at for at in free if headings[at] not in _INFLUX_OWN)
        field = headings.index("_field")
        labels = named or tuple(sorted(tags, key=lambda at: headings[at] == "_measurement"))
        return Layout(labels or (field,), field, None, (headings.index("_value"),))

    keys = {at: key_of(headings[at]) for at in free}
    data = header.data
    words = {at: _share_of_words([row.cell(at) for row in data[:50]]) for at in free}
    worded = [at for at in free if words[at] > 0.5]
    known = [at for key in _NODE_KEYS for at in free if keys[at] == key]
    # `Sensor [1]` and `Sensor [2]` are two nodes, not two columns of ids.
    uses = Counter(keys.values())
    known = [at for at in known if uses[keys[at]] == 1]
    labels = named or tuple(at for at in known if not _holds_fractions(header, at))
    quantity = next((at for at in worded if keys[at] in _QUANTITY_KEYS and at not in labels), None)
    unit = next((at for at in worded if keys[at] in _UNIT_KEYS), None)
    times_repeat = 2 * len(set(map(header.stamp, data))) <= len(data)
    if not labels and (times_repeat or len(free) - len(worded) == 1):
        labels = tuple(
            at
            for at in free
            if words[at] > (0.2 if times_repeat else 0.5)
            and at not in (quantity, unit)
            and keys[at] not in (*VALUE_KEYS, *_REMARK_KEYS)
            and all(row.cell(at) for row in data)
        )
    if not labels and quantity is not None:
        labels = (quantity,)
    values = tuple(at for at in free if at not in (*labels, quantity, unit))
    if not values:
        cause = f"no column is left to hold readings, among {listed(headings)}"
        raise sheet.place(sheet.header.line).error(f"{cause}; see {setting('value', 'NAME')}")
    return Layout(labels, quantity, unit, values)


def _share_of_words(cells: list[str]) -> float:
    figures = [parse_figure(cell) for cell in cells if not is_blank(cell)]
    return sum(math.isnan(f.value(".")) or f.unit.isalnum() for f in figures) / max(len(figures), 1)


def _holds_fractions(header: Header, column: int) -> bool:
    """Whether a column with a name such as `sensor` holds readings rather than ids."""
    values = {parse_figure(row.cell(column)).value(".") for row in header.data}
    stamps = {header.stamp(row) for row in header.data}
    return len(stamps) == len(header.data) and sum(value % 1 > 0 for value in values) > 1
