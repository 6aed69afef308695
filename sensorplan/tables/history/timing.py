"""The time of each row of a log, with the rows that have none accounted for."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorplan.problems import quoted
from sensorplan.tables.history.cells import Cells, Coded
from sensorplan.tables.history.clock import DateOrderError, Floats, TimeError, localise, wall_times
from sensorplan.tables.history.header import Header, join_time
from sensorplan.tables.history.options import Options, setting
from sensorplan.tables.history.stamps import is_written_date, parse_stamp
from sensorplan.tables.numbers import is_blank, parse_figure
from sensorplan.tables.sheet import key_of

_MOST_UNDATED = 0.05
_YEAR_S = 365 * 86_400
_FAR_S = 5 * _YEAR_S
_SAMPLE_ROWS = 50


class AmbiguousDatesError(Exception):
    """Wraps the error to raise if no other file shows the order of day and month."""


class Timing:
    """`seconds` is NaN for a row that is not one of readings. `order` is what its dates proved."""

    def __init__(self, header: Header, cells: Cells, options: Options, notes: list[str]) -> None:
        self.header, self.cells, self.options, self.notes = header, cells, options, notes
        codes, texts = self._stamps()
        try:
            wall, offsets, self.order = wall_times(texts, options.dates)
        except TimeError as error:
            failure = cells.place(int(np.argmax(codes == error.index))).error(str(error))
            raise (
                AmbiguousDatesError(failure) if isinstance(error, DateOrderError) else failure
            ) from None
        if np.isinf(offsets).any() and options.timezone is None:
            index = int(np.argmax(np.isinf(offsets)))
            cause = f"{quoted(texts[index])} ends in a zone that has several meanings or none"
            mend = f"name it, as in {setting('timezone', 'America/Chicago')}"
            raise cells.place(int(np.argmax(codes == index))).error(f"{cause}; {mend}")
        self._wall, self._offsets = wall[codes], offsets[codes]
        if np.isnan(wall).any():
            self._account_for_undated()
        self._drop_unset_clock()
        self._drop_far_rows()
        self._drop_cut_row()
        self.dated = ~np.isnan(self._wall)

    def seconds(self, nodes: NDArray[np.intp]) -> Floats:
        """Return the Unix time of each dated row, whose node is in `nodes`."""
        wall, offsets = self._wall[self.dated], self._offsets[self.dated]
        local = ~np.isfinite(offsets)
        stated, timezone = self.header.offset_s, self.options.timezone
        offsets[local] = stated or 0.0
        seconds = wall - offsets
        if stated is None and timezone not in (None, "UTC") and local.any():
            seconds[local], shifts = localise(wall[local], nodes[local], str(timezone))
            if not shifts:
                cause = f"it has times that summer time skips in {timezone}"
                self.notes.append(
                    f"{self.header.sheet.place()}: read as standard time, since {cause}"
                )
        return seconds

    def check_one_clock(self, readings: list[int]) -> None:
        """Refuse logs that were pasted side by side, unless their rows are of the same times."""
        time = self.header.times[0]
        later = [at for at in self.header.spare if time < min(readings) < at < max(readings)]
        if not later:
            return
        slack_s = max(60, np.median(np.abs(np.diff(self._wall[self.dated], append=0))) / 2)
        for row in np.linspace(0, len(self.cells) - 1, _SAMPLE_ROWS).astype(int).tolist():
            own = np.array(parse_stamp(self.cells.cell(row, time))[:3])
            for at in later:
                if not is_written_date(text := self.cells.cell(row, at)):
                    continue
                if not (np.abs(own - parse_stamp(text)[:3]) <= slack_s).any():
                    cause = f"the readings to the right of {quoted(text)} have times of their own"
                    raise self.cells.place(row).error(
                        f"{cause}; save each log in a file of its own"
                    )

    def _stamps(self) -> Coded:
        columns = [self.cells.coded(column) for column in self.header.times]
        if len(columns) == 1:
            return columns[0]
        columns[0] = _filled_down(columns[0], columns[-1])
        codes, distinct = pd.MultiIndex.from_arrays([codes for codes, _ in columns]).factorize()
        texts = [
            join_time([c.texts[at] for c, at in zip(columns, row, strict=True)]) for row in distinct
        ]
        return Coded(codes, texts)

    def _account_for_undated(self) -> None:
        """Pass over empty rows, units and remarks. Report rows of numbers, or refuse if many."""
        undated = np.isnan(self._wall)
        time = self.header.times[0]
        heading = key_of(self.header.sheet.header.cell(time))
        most, lost = max(2, _MOST_UNDATED * len(undated)), []
        for index, row in zip(
            np.flatnonzero(undated), self.cells.frame[undated].to_numpy(), strict=True
        ):
            texts = [str(cell) for cell in row]
            if heading and key_of(texts[time]) == heading:
                self._check_repeated_header(texts, int(index))
            elif any(map(_is_number, texts)) and not texts[0].startswith("#"):
                lost.append(int(index))
            if len(lost) > most:
                break
        if lost:
            stamp = join_time([self.cells.cell(lost[0], column) for column in self.header.times])
            place, cause = self.cells.place(lost[0]), f"{quoted(stamp)} is not a time"
            if len(lost) > most:
                raise place.error(f"{cause}, nor are many more; write them as 2024-01-31 14:30")
            self.notes.append(f"{place}: {cause}; dropped {len(lost)} such row(s)")

    def _check_repeated_header(self, texts: list[str], index: int) -> None:
        pairs = zip(self.header.headings, texts, strict=False)
        if not all(_is_same_heading(heading, text) for heading, text in pairs):
            cause = "a second table with other columns starts here; save each in a file of its own"
            raise self.cells.place(index).error(cause)

    def _drop_unset_clock(self) -> None:
        years = self._wall / _YEAR_S
        unset = np.abs(years) < 1
        if unset.any() and years[years >= 1].min(initial=np.inf) > 20 and (years >= 1).any():
            place = self.cells.place(int(np.argmax(unset)))
            self.notes.append(f"{place}: dropped {unset.sum()} row(s) dated 1970 by an unset clock")
            self._wall[unset] = np.nan

    def _drop_far_rows(self) -> None:
        """A few rows many years from the rest come of a clock reset to 2000, or a mistyped year."""
        dated = self._wall[~np.isnan(self._wall)]
        if not len(dated) or np.ptp(dated) < _FAR_S:
            return
        dated.sort()
        bulk = max(np.split(dated, np.flatnonzero(np.diff(dated) > _FAR_S) + 1), key=len)
        if 0.8 * len(dated) <= len(bulk) < len(dated) and np.ptp(bulk) < _FAR_S:
            far = (self._wall < bulk[0]) | (self._wall > bulk[-1])
            place = self.cells.place(int(np.argmax(far)))
            self.notes.append(f"{place}: dropped {far.sum()} row(s) dated years from the rest")
            self._wall[far] = np.nan

    def _drop_cut_row(self) -> None:
        """A logger that loses power leaves its last line short, and the last number cut."""
        if self.header.is_cut and len(self._wall) and not np.isnan(self._wall[-1]):
            self.notes.append(
                f"{self.header.sheet.place()}: dropped the last row, which is cut short"
            )
            self._wall[-1] = np.nan


def _filled_down(dates: Coded, clocks: Coded) -> Coded:
    """People type a date once, and below it only the day's times."""
    no_date = np.array([not text for text in dates.texts], dtype=bool)[dates.codes]
    has_clock = np.array([bool(text) for text in clocks.texts], dtype=bool)[clocks.codes]
    rows = np.maximum.accumulate(np.where(no_date & has_clock, 0, np.arange(len(no_date))))
    return Coded(dates.codes[rows], dates.texts)


def _is_same_heading(heading: str, cell: str) -> bool:
    """The cell may have been parsed as a number or a blank."""
    same_number = parse_figure(heading).by_point == parse_figure(cell).by_point
    return same_number or key_of(heading) == key_of(cell) or (is_blank(heading) and is_blank(cell))


def _is_number(text: str) -> bool:
    return not np.isnan(parse_figure(text).value("."))
