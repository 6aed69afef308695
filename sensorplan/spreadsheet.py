"""CSV that is safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable, Sequence
from typing import TextIO

_NEEDS_APOSTROPHE = ("=", "+", "-", "@", "\t", "\r", "'")


def write_rows(stream: TextIO, rows: Iterable[Sequence[object]]) -> None:
    """Text that would run as a formula gets a leading apostrophe, which our readers take off."""
    csv.writer(stream, lineterminator="\n").writerows(map(_disarmed, row) for row in rows)


def _disarmed(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_NEEDS_APOSTROPHE) else cell
