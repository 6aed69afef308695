"""Numbers as they stand in cells: with either decimal mark, grouped digits, or a unit."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from sensorplan.problems import quoted

BLANKS = frozenset(
    ["", "-", "--", "---", "–", "—", ".", "?", "na", "n/a", "#n/a", "nan", "null", "none", "nil"]
) | {"unavailable", "unknown", "missing"}
_PLAIN = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_WITH_UNIT = re.compile(
    r"([+-]?[0-9.,' ]*[0-9]\.?(?:[eE][+-]?[0-9]+)?) ?((?:[%°]|[^\W\d])[^\s,]*)?"
)
_ACCOUNTING = re.compile(r"\(([0-9.,]+)\)|([0-9.,]+)-")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9][0-9]{0,2}(?:[,' ][0-9]{3})+(?:\.[0-9]*)?"),
    ",": re.compile(r"[+-]?[1-9][0-9]{0,2}(?:[.' ][0-9]{3})+(?:,[0-9]*)?"),
}


class Figure(NamedTuple):
    """A cell's value if a point marks decimals and if a comma does: NaN where it cannot."""

    by_point: float
    by_comma: float
    unit: str = ""

    def value(self, mark: str) -> float:
        """A cell that can be read only one way is read so, whatever the file's `mark`."""
        first, second = self[:2] if mark == "." else (self.by_comma, self.by_point)
        return second if math.isnan(first) else first


class AmbiguousMarkError(ValueError):
    def __init__(self, cell: str, figure: Figure) -> None:
        super().__init__(f"{quoted(cell)} may mean {figure.by_point:g} or {figure.by_comma:g}")
        self.cell = cell


def is_blank(cell: str) -> bool:
    return cell.strip().lower() in BLANKS


def parse_figure(cell: str) -> Figure:
    text = unicodedata.normalize("NFKC", cell).strip().replace("−", "-").replace("\u2019", "'")
    if negative := _ACCOUNTING.fullmatch(text):
        text = f"-{negative[1] or negative[2]}"
    match = _WITH_UNIT.fullmatch(text) if len(text) < 100 else None
    if not match:
        return Figure(math.nan, math.nan)
    return Figure(_read(match[1], "."), _read(match[1], ","), match[2] or "")


def _read(digits: str, mark: str) -> float:
    other = "," if mark == "." else "."
    if _GROUPED[mark].fullmatch(digits):
        digits = re.sub(f"[{other}' ]", "", digits)
    plain = digits.replace(mark, ".")
    value = float(plain) if other not in digits and _PLAIN.fullmatch(plain) else math.nan
    return value if math.isfinite(value) else math.nan


def decimal_mark(figures: dict[str, Figure], separator: str, points_seen: bool = False) -> str:
    """Return the mark that a file's cells prove, or raise AmbiguousMarkError.

    Only a cell such as 1,234 depends on the answer. Where nothing proves a mark, the one in such
    cells is decimal, unless it stands beside whole numbers such as 987 or is a likely separator.
    """
    proven = {"."} if points_seen else set()
    doubtful, hundreds = None, False
    for cell, (point, comma, _) in figures.items():
        if math.isnan(point) != math.isnan(comma):
            proven.add("." if math.isnan(comma) else ",")
        elif point == comma:
            hundreds |= abs(point) >= 100
        elif not math.isnan(point):
            doubtful = doubtful or cell
    if doubtful is None or len(proven) == 1:
        return min(proven, default=".")
    marks = {mark for cell in figures for mark in ".," if mark in cell and _doubts(figures[cell])}
    if not proven and marks == {"."} and (separator != ";" or not hundreds):
        return "."
    if not proven and marks == {","} and separator != "," and not hundreds:
        return ","
    raise AmbiguousMarkError(doubtful, figures[doubtful])


def _doubts(figure: Figure) -> bool:
    return abs(figure.by_point - figure.by_comma) > 0


def parse_numbers(cells: Iterable[str], separator: str) -> dict[str, float]:
    """Return the value of each cell that is a number or a percentage, as one file's cells."""
    figures = {cell: parse_figure(cell) for cell in dict.fromkeys(cells)}
    figures = {cell: figure for cell, figure in figures.items() if figure.unit in ("", "%")}
    mark = decimal_mark(figures, separator)
    values = {cell: figure.value(mark) for cell, figure in figures.items()}
    return {
        cell: float(f"{value / 100:.15g}") if figures[cell].unit else value
        for cell, value in values.items()
        if not math.isnan(value)
    }
