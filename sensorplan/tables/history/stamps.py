"""One timestamp's text as a day, a time of day and an offset from UTC."""

import math
import re
import unicodedata
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from runtime.spec import DAY_S

ORDERS = ("dmy", "mdy", "ymd")
NO_OFFSET = math.nan
UNKNOWN_ZONE = math.inf
_EPOCH = date(1970, 1, 1).toordinal()
_SERIAL_OF_EPOCH = 25_569
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# Only abbreviations with one meaning: CST and IST each have three.
_ZONES = (
    {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
    | {"edt": -4, "est": -5, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}
    | {"jst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13}
)
_MONTH = f"(?:{'|'.join(_MONTHS)})[a-z]*"
_STAMP = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"((?:\d{{1,4}}|{_MONTH})[-/. ]{{1,2}}(?:\d\d?|{_MONTH})[-/., ]{{1,2}}(?:\d{{4}}|\d\d?)"
    r"|(?:19|20)\d{6})(?:(?:t|_|,? +(?:at )?)(.+))?",
    re.ASCII,
)
_CLOCK = re.compile(
    r"(\d\d?)(?:[:.h-]?([0-5]\d)(?:[:.-]?([0-5]\d(?:[.,]\d+)?|60))?)? ?(?:([ap])\.?m\.?)?"
    r" ?([a-z]{1,5})? ?(?:([+-])(\d\d?)(?::?(\d\d))?)?(?: [a-z]+| \(.+\))?",
    re.ASCII,
)


class Stamp(NamedTuple):
    """Seconds since 1970 on the writer's clock under each of `ORDERS`, or NaN where impossible."""

    dmy: float
    mdy: float
    ymd: float
    offset_s: float = NO_OFFSET


UNREADABLE = Stamp(math.nan, math.nan, math.nan)


def parse_stamp(text: str) -> Stamp:
    text = unicodedata.normalize("NFKC", text).strip().lower()
    match = _STAMP.fullmatch(text) or _STAMP.fullmatch(_in_usual_order(text))
    if not match:
        return _from_number(text)
    dmy, mdy, ymd = _days(match[1])
    seconds, offset_s = _clock(match[2]) if match[2] else (0.0, NO_OFFSET)
    return Stamp(dmy + seconds, mdy + seconds, ymd + seconds, offset_s)


def is_stamp(text: str) -> bool:
    return not all(map(math.isnan, parse_stamp(text)[:3]))


def is_written_date(text: str) -> bool:
    """Whether a cell is a date even out of context, as a bare number never is."""
    is_number = re.fullmatch(r"\d*[.,]?\d*(e\+?\d+)?", text, re.IGNORECASE)
    return not is_number and is_stamp(text)


def is_time_of_day(text: str) -> bool:
    return bool(re.search(r"\d[:h]\d", text)) and not math.isnan(_clock(text.lower())[0])


def _in_usual_order(text: str) -> str:
    """Rewrite what Unix's `date` prints, with the year last, and Chinese and Japanese dates."""
    if last := re.fullmatch(r"(.+?) (\d\d?:.+) (\d{4})", text):
        return f"{last[1]} {last[3]} {last[2]}"
    return text.replace("年", "-").replace("月", "-").replace("日", " ").strip()


@lru_cache(maxsize=1 << 16)
def _days(text: str) -> tuple[float, float, float]:
    parts = re.findall(r"\d+|[a-z]+", text)
    first, second, third = parts if len(parts) == 3 else (text[:4], text[4:6], text[6:])
    day_first = _midnight(third, second, first)
    if first.isalpha():
        return (_midnight(third, first, second),) * 3
    if len(first) == 4:
        return (_midnight(first, second, third),) * 3
    if second.isalpha() or (text.count(".") == 2 and len(third) == 4):
        # Nobody who writes 09.10.2023 puts the month first.
        return day_first, day_first, day_first
    return day_first, _midnight(third, first, second), _midnight(first, second, third)


def _midnight(year: str, month: str, day: str) -> float:
    try:
        full_year = {4: int(year), 2: int(year) + (2000 if int(year) < 69 else 1900)}[len(year)]
        number = _MONTHS.index(month[:3]) + 1 if month.isalpha() else int(month)
        days = date(full_year, number, int(day)).toordinal() - _EPOCH
    except (KeyError, ValueError):
        return math.nan
    return days * DAY_S if 1700 < full_year < 2200 else math.nan


@lru_cache(maxsize=1 << 17)
def _clock(text: str) -> tuple[float, float]:
    match = _CLOCK.fullmatch(text)
    if not match:
        return math.nan, NO_OFFSET
    hours, minutes, seconds, half, zone, sign, offset_h, offset_m = match.groups("")
    hour = int(hours) % 12 + 12 * (half == "p") if half and int(hours) <= 12 else int(hours)
    elapsed = 3600 * hour + 60 * int(minutes or 0) + float(seconds.replace(",", ".") or 0)
    if sign:
        offset_s = float(f"{sign}{3600 * int(offset_h) + 60 * int(offset_m or 0)}")
    else:
        offset_s = 3600 * _ZONES.get(zone, UNKNOWN_ZONE) if zone else NO_OFFSET
    return elapsed if elapsed <= DAY_S else math.nan, offset_s


def _from_number(text: str) -> Stamp:
    """Read packed digits, a spreadsheet's serial day, or Unix time in s, ms, µs or ns."""
    if re.fullmatch(r"(19|20)\d\d(0\d|1[0-2])[0-3]\d(\d\d){1,3}", text):
        return parse_stamp(f"{text[:8]} {text[8:]}")
    if re.fullmatch(r"(19|20)\d\d-\d\d", text):
        return parse_stamp(f"{text}-01")
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return UNREADABLE
    if _SERIAL_OF_EPOCH < number < 75_000:
        seconds = float(round((number - _SERIAL_OF_EPOCH) * DAY_S))
        return Stamp(seconds, seconds, seconds)
    for per_second in (1, 1e3, 1e6, 1e9):
        if 3e8 < (seconds := number / per_second) < 7e9:
            return Stamp(seconds, seconds, seconds, 0.0)
    return UNREADABLE
