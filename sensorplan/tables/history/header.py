"""A log's header: where it is, which columns hold the time, and how large the file is."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median_low

from sensorplan.problems import listed, quoted, suggestion
from sensorplan.tables.history.options import MAX_CELLS, TOO_MANY_CELLS, Options, setting
from sensorplan.tables.history.quantities import unit_in
from sensorplan.tables.history.stamps import is_stamp, is_time_of_day, is_written_date
from sensorplan.tables.sheet import Row, Sheet, Source, key_of, open_sheet

TIME_KEYS = (
    *("time", "timestamp", "datetime", "date_time", "last_changed", "created_at", "last_updated"),
    *("date", "time_utc", "utc", "epoch", "unix_time", "unixtime", "unix", "ts", "t"),
)
_PARTS = ("year", "month", "day", "hour", "minute", "second")
_CALENDAR = ("doy", "day_of_year", "julian_day", "week", "weekday")
_SAMPLE_ROWS = 20


@dataclass(frozen=True)
class Header:
    """`times` are the columns that together give a row's time, and `spare` others that hold times.

    `units` is the row of units, and `offset_s` the offset from UTC in HOBO's heading.
    """

    sheet: Sheet
    options: Options
    times: tuple[int, ...]
    spare: tuple[int, ...]
    units: Row | None
    offset_s: float | None
    cells: int
    is_cut: bool

    @property
    def headings(self) -> list[str]:
        return self.sheet.header.cells

    @cached_property
    def data(self) -> list[Row]:
        """The first rows of readings."""
        return [row for row in self.sheet.sample if is_stamp(self.stamp(row))]

    def stamp(self, row: Row) -> str:
        return join_time([row.cell(column) for column in self.times])


def join_time(cells: list[str]) -> str:
    """Write the cells of a time that is spread over several columns as one."""
    if len(cells) < 3:
        return " ".join(cells)
    return f"{'-'.join(cells[:3])} {':'.join(cell.zfill(2) for cell in cells[3:])}"


def read_header(path: Path, options: Options, cells_before: int = 0) -> Header:
    options = options.for_file(path)
    mend = f"save it as CSV UTF-8, or name its encoding, as in {setting('encoding', 'cp1252')}"
    source = Source(path, options.encoding, f"{mend}; Excel's Unicode Text is utf-16")
    lack = (
        "has no header above rows that hold a date and readings; a log starts with a line such as"
        f" `time,north,south`. If yours does, name the column, as in {setting('time', 'NAME')}"
    )
    sheet = open_sheet(source, lambda rows: _locate(rows, options), lack)
    here = sheet.place(sheet.header.line)
    if sum(map(is_written_date, sheet.header.cells)) > 1:
        raise here.error("the times run across the sheet; transpose it, so that they run down")
    times = tuple(named_column(sheet, name, "time") for name in options.time)
    times = times or _time_columns(sheet.header, sheet.sample)
    rows = sheet.sample[:_SAMPLE_ROWS]
    if not times or (rows and not _hold_times(rows, times)):
        seen = f"{quoted(rows[0].cell(times[0]))} is not a date" if times else "no date"
        mend = f"each row needs one; name their column, as in {setting('time', 'NAME')}"
        raise sheet.place(rows[0].line if rows else 1).error(f"{seen}; {mend}")
    spare = tuple(
        column
        for column, heading in enumerate(sheet.header.cells)
        if column not in times and _is_spare_time(heading, [row.cell(column) for row in rows])
    )
    units = _units(rows[0], times) if rows else None
    offset_s = _stated_offset(sheet, sheet.header.cell(times[0]))
    size = _measure(sheet, len(sheet.header.cells) - len(times), MAX_CELLS - cells_before)
    return Header(sheet, options, times, spare, units, offset_s, *size)


def _units(row: Row, times: tuple[int, ...]) -> Row | None:
    """Campbell's row holds nothing but units. Another may describe the columns in any words."""
    if row.cell(times[0]) == "TS":
        return row
    return None if _hold_times([row], times) else Row(row.line, list(map(unit_in, row.cells)))


def named_column(sheet: Sheet, name: str, option: str) -> int:
    """Return the column that an option names."""
    headings = sheet.header.cells
    column = headings.index(name) if name in headings else sheet.column(key_of(name))
    if column is None:
        mend = suggestion(name, headings) or f"; the columns are {listed(headings)}"
        cause = f"history.{option} is {quoted(name)}, but no column has that heading{mend}"
        raise sheet.place(sheet.header.line).error(cause)
    return column


def _measure(sheet: Sheet, width: int, most_cells: int) -> tuple[int, bool]:
    """Count the cells without parsing them, and see whether the last line is cut short."""
    cells, last = 0, ""
    with sheet.body() as file:
        while block := file.read(1 << 16):
            cells += width * block.count("\n")
            end = block.rfind("\n")
            last = block[end + 1 :] if end >= 0 else last[-(1 << 20) :] + block
            if cells > most_cells:
                raise sheet.place().error(TOO_MANY_CELLS)
    fewest = min((len(row.cells) for row in sheet.sample[:-1]), default=0)
    return cells, bool(last) and last.count(sheet.separator) + 1 < fewest


def _locate(rows: list[Row], options: Options) -> Row | None:
    """Find the row that heads the readings: one that names their time, or else the one above."""
    stamped = [row for row in rows if any(map(_has_date_shape, row.cells[:12] + row.cells[-3:]))]
    filled = [row for row in stamped if len(row.cells) > 1 or not is_stamp(row.cells[0])]
    widths = [len(row.cells) for row in filled or stamped or rows[-3:]]
    width = median_low(widths) if stamped else max(widths, default=0)
    if width < 2:
        return None
    names = {*TIME_KEYS, "year", *map(key_of, options.time)}
    dated = {row.line for row in stamped}
    above = [row for row in rows if row.line not in dated and len(row.cells) > 1]
    first = next((row.line for row in stamped if len(row.cells) >= width), rows[-1].line + 1)
    named = [row for row in above if names.intersection(map(key_of, row.cells))]
    if wide := [row for row in named if 2 * len(row.cells) >= width]:
        return max(wide, key=lambda row: len(row.cells) * (row.line < first))
    unnamed = [row for row in above if row.line < first and stamped and len(row.cells) >= width]
    if unnamed:
        return max(reversed(unnamed), key=lambda row: len(set(row.cells)))
    return next((row for row in stamped[:1] if sum(map(_has_date_shape, row.cells)) > 3), None)


def _has_date_shape(cell: str) -> bool:
    return len(cell) >= 6 and is_written_date(cell)


def _is_hhmm(cell: str) -> bool:
    return len(cell) == 4 and cell.isdigit()


def _time_columns(header: Row, sample: list[Row]) -> tuple[int, ...]:
    rows = sample[:_SAMPLE_ROWS]
    keys = [key_of(heading) for heading in header.cells]
    named = [keys.index(key) for key in TIME_KEYS if key in keys]
    named += [at for at, key in enumerate(keys) if re.match("time|date", key)]
    if set(_PARTS[:3]) <= set(keys) and not _hold_times(rows, tuple(named[:1])):
        count = next((n for n, part in enumerate(_PARTS) if part not in keys), len(_PARTS))
        return tuple(keys.index(part) for part in _PARTS[:count])

    def mostly(test: Callable[[str], bool], column: int) -> bool:
        return 2 * sum(test(row.cell(column)) for row in rows[-5:]) > len(rows[-5:])

    written = (at for at in range(len(keys)) if mostly(_has_date_shape, at))
    dates = next((at for at in named if _hold_times(rows, (at,))), None)
    dates = next(written, None) if dates is None else dates
    if dates is None:
        return tuple(named[:1])
    clocks = [at for at in range(len(keys)) if at != dates and mostly(is_time_of_day, at)]
    clocks += [
        at
        for at, key in enumerate(keys)
        if key in ("hour", "hr") or (key == "time" and at != dates and mostly(_is_hhmm, at))
    ]
    return (dates, clocks[0]) if clocks and _hold_times(rows, (dates, clocks[0])) else (dates,)


def _hold_times(rows: list[Row], columns: tuple[int, ...]) -> bool:
    return any(is_stamp(join_time([row.cell(column) for column in columns])) for row in rows)


def _is_spare_time(heading: str, cells: list[str]) -> bool:
    if key_of(heading) in TIME_KEYS:
        return any(map(is_stamp, cells))
    if key_of(heading) in (*_PARTS, *_CALENDAR):
        # A node may be called `second` or `Day`, and then reads more than small whole numbers.
        return not any(re.fullmatch(r"-\d+|-?\d*[.,]\d*[1-9]\d*", cell) for cell in cells)
    return any(map(_has_date_shape, cells[-3:]))


def _stated_offset(sheet: Sheet, heading: str) -> float | None:
    if re.search(r"(?:gmt|utc)[ _]?\d", heading.lower()):
        cause = f"the offset in {quoted(heading)} has no sign; write it as in GMT-04:00"
        raise sheet.place(sheet.header.line).error(cause)
    match = re.search(
        r"(?<![a-z])(?:gmt|utc)(?: ?([+-])(\d\d?):?(\d\d)?)?(?![a-z])", heading.lower()
    )
    if not match:
        return None
    sign, hours, minutes = match.groups("0")
    return (3600.0 * int(hours) + 60 * int(minutes)) * (-1 if sign == "-" else 1)
