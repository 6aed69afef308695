"""A delimited text file: its separator, its header among the titles, and its rows."""

import csv
import gzip
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import NamedTuple, TextIO

from sensorplan.problems import Place, quoted

HEAD_LINES = 200
HEAD_CHARACTERS = 4_000_000
# A comma comes last, since a file with another separator often has commas in its numbers.
SEPARATORS = "\t;|,"
SUMMARIES = frozenset(["total", "totals", "grand_total", "sum", "average", "avg", "mean"])
_SCATTERED_BYTES = 1024
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_COMMENT = re.compile(r"#+( |$)|```")


class Row(NamedTuple):
    """`line` is the row's last line. `cells` are stripped, and end at the last filled one."""

    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


Locator = Callable[[list[Row]], Row | None]


@dataclass(frozen=True)
class Source:
    """A file and how to decode it. `mend` says what to do about another encoding."""

    path: Path
    encoding: str | None = None
    mend: str = "save it as CSV UTF-8"

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        place = Place(self.path)
        if self.path.suffix.lower() in _WORKBOOKS:
            raise place.error("this is a workbook; save the sheet as CSV UTF-8")
        opener = gzip.open if self.path.suffix.lower() == ".gz" else open
        try:
            with opener(self.path, "rt", encoding=self.encoding or "utf-8-sig") as file:
                yield file
        except UnicodeError:
            raise place.error(f"this is not {self.encoding or 'UTF-8'} text; {self.mend}") from None
        except (OSError, EOFError, zlib.error, csv.Error) as error:
            raise place.error(
                f"cannot be read: {getattr(error, 'strerror', '') or error}"
            ) from None


@dataclass(frozen=True)
class Sheet:
    """`titles` are the filled rows above the header, and `sample` the first ones below it."""

    source: Source
    separator: str
    header: Row
    titles: list[Row]
    sample: list[Row]

    def place(self, line: int = 0) -> Place:
        return Place(self.source.path, line)

    @contextmanager
    def body(self) -> Iterator[TextIO]:
        """Open the file at the line after the header."""
        with self.source.open() as file:
            for _ in range(self.header.line):
                file.readline()
            yield file

    def rows(self) -> Iterator[Row]:
        """Yield every row below the header, empty ones too."""
        with self.body() as file:
            reader = csv.reader(file, delimiter=self.separator, skipinitialspace=True)
            for cells in reader:
                yield _row(self.header.line + reader.line_num, cells)

    def records(self, width: int = 0) -> Iterator[Row]:
        """Yield the rows that hold data: not comments, repeats of the header, or a last total."""
        held = None
        for row in self.rows():
            if row.cells and row.cells != self.header.cells and not _COMMENT.match(row.cells[0]):
                if len(row.cells) > (width or len(self.header.cells)):
                    raise self.too_wide(row)
                if held:
                    yield held
                held = row
        if held and key_of(next(filter(None, held.cells))) not in SUMMARIES:
            yield held

    def scattered(self, count: int) -> Iterator[Row]:
        """Yield rows from all over a plain UTF-8 file, reading little of it. They have no lines."""
        path, random = self.source.path, Random(0)
        if self.source.encoding or path.suffix.lower() == ".gz":
            return
        size = path.stat().st_size
        with path.open("rb", buffering=0) as file:
            for _ in range(count):
                file.seek(random.randrange(size))
                line = file.read(_SCATTERED_BYTES).splitlines()[1:-1][:1]
                yield from _split([text.decode(errors="replace") for text in line], self.separator)

    def too_wide(self, row: Row) -> Exception:
        cause = f"the row has {len(row.cells)} cells, but the header has {len(self.header.cells)}"
        if self.separator == ",":
            cause += "; if commas mark decimals, separate the cells with semicolons"
        return self.place(row.line).error(cause)

    def column(self, *names: str) -> int | None:
        """Return the column headed by the first of these keys that heads one."""
        keys = [key_of(heading) for heading in self.header.cells]
        name = next((name for name in names if name in keys), None)
        if name is not None and keys.count(name) > 1:
            raise self.place(self.header.line).error(f"two columns are headed {quoted(name)}")
        return None if name is None else keys.index(name)


def open_sheet(source: Source, locate: Locator, lack: str) -> Sheet:
    """Try separators until `locate` finds a header. `lack` is the complaint if it never does."""
    with source.open() as file:
        text = file.read(HEAD_CHARACTERS)
        lines = [f"{line}\n" for line in text.split("\n", HEAD_LINES)[:HEAD_LINES]]
    splits = {separator: _split(lines, separator) for separator in SEPARATORS}
    if not any(splits.values()):
        raise Place(source.path).error("the file is empty")
    split = {s: sum(len(row.cells) > 1 for row in rows) for s, rows in splits.items()}
    separators = sorted(SEPARATORS, key=lambda s: 2 * split[s] <= max(split.values()))
    if 2 * max(split.values()) < len(splits[","]):
        # Names and times hold spaces too, so they part cells only where nothing else does.
        separators.append(" ")
        splits[" "] = _split(lines, " ")
    for separator in separators:
        rows = splits[separator]
        if header := locate(rows):
            at = rows.index(header)
            return Sheet(source, separator, header, rows[:at], rows[at + 1 :])
    first = Place(source.path, splits[","][0].line if splits[","] else 1)
    start = quoted(text.lstrip().partition("\n")[0])
    raise first.error(f"the file starts with {start}, and {lack}")


def key_of(heading: str) -> str:
    """Reduce a heading to lower-case words joined by underscores, with no bracketed unit."""
    bare = re.sub(r"[(\[].*", "", unicodedata.normalize("NFKC", heading).casefold())
    return "_".join(re.findall(r"[^\W_]+", bare))


def _split(lines: list[str], separator: str) -> list[Row]:
    if not any(separator in line for line in lines) and separator != ",":
        return []
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = []
    try:
        for cells in reader:
            if (row := _row(reader.line_num, cells)).cells:
                rows.append(row)
    except csv.Error:
        pass  # A wide row split at the wrong separator is one cell, too long for the reader.
    return rows


def _row(line: int, cells: list[str]) -> Row:
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return Row(line, cells)
