"""The body of a log, read by pandas: columns as numbers, or as codes into their distinct texts."""

import warnings
from collections.abc import Collection, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorplan.problems import Place, quoted
from sensorplan.tables.history.options import Options, setting
from sensorplan.tables.numbers import (
    BLANKS,
    AmbiguousMarkError,
    Figure,
    decimal_mark,
    is_blank,
    parse_figure,
)
from sensorplan.tables.sheet import Row, Sheet

_BLANK_SPELLINGS = sorted({s for blank in BLANKS for s in (blank, blank.upper())} | {"NaN", "None"})


class Coded(NamedTuple):
    """Row `i` holds `texts[codes[i]]`."""

    codes: NDArray[np.intp]
    texts: list[str]


class Numbers(NamedTuple):
    """A column's values, with NaN for none. `junk` marks the rows that held other text."""

    values: NDArray[np.float64]
    junk: NDArray[np.bool_]
    units: frozenset[str] = frozenset()


class Cells:
    """A clean column that is not `as_text` is parsed by pandas, which is quickest."""

    def __init__(self, sheet: Sheet, as_text: Collection[int], options: Options) -> None:
        self.sheet, self.options = sheet, options
        width = len(sheet.header.cells)
        # Spare columns take trailing separators, and catch a row with too many cells.
        columns = range(width + 1 + _most_trailing(sheet))
        if sheet.separator != "," or options.decimal == ",":
            as_text = columns
        blanks: dict[Any, list[str]] = {c: _BLANK_SPELLINGS for c in columns if c not in as_text}
        with sheet.body() as file, warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            warnings.simplefilter("error", pd.errors.ParserWarning)
            try:
                self.frame = pd.read_csv(
                    file,
                    sep=sheet.separator,
                    names=list(columns),
                    index_col=False,
                    dtype=dict.fromkeys(as_text, object),
                    keep_default_na=False,
                    na_values=blanks,
                    skipinitialspace=True,
                    skip_blank_lines=False,
                )
            except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
                raise self._malformed(error) from None
        for column in columns[width:]:
            if any(self.coded(column).texts):
                raise self._malformed(ValueError("a row has more cells than the header"))

    def __len__(self) -> int:
        return len(self.frame)

    def row(self, index: int) -> Row:
        """Read a row again as it was written, with its line. This is slow: it is for messages."""
        return next(islice(self.sheet.rows(), index, None), Row(0, []))

    def place(self, row: int) -> Place:
        return self.sheet.place(self.row(row).line)

    def cell(self, row: int, column: int) -> str:
        return str(self.frame.iat[row, column]).strip()

    def coded(self, column: int) -> Coded:
        codes, distinct = pd.factorize(self.frame[column].to_numpy())
        texts = [str(text).strip() for text in distinct]
        if (codes < 0).any():
            codes[codes < 0] = len(texts)
            texts.append("")
        return Coded(codes, texts)

    def numbers(self, columns: Sequence[int], rows: NDArray[np.bool_]) -> dict[int, Numbers]:
        """Read the given rows of some columns, with the decimal mark that they prove together."""
        parsed, coded = {}, {}
        for column in columns:
            array = self.frame[column].to_numpy()
            if array.dtype.kind in "fiu":
                values = array[rows].astype(np.float64, copy=False)
                parsed[column] = Numbers(values, np.isinf(values))
            else:
                codes, cells = pd.factorize(array[rows], use_na_sentinel=False)
                coded[column] = Coded(codes, [str(cell) for cell in cells])
        texts = dict.fromkeys(text for column in coded.values() for text in column.texts)
        figures = {text: parse_figure(text) for text in texts}
        mark = self.options.decimal or self._mark(figures, parsed, coded, rows)
        values_of = {text: figure.value(mark) for text, figure in figures.items()}
        blanks = {text for text in texts if is_blank(text) or text.strip() in self.options.missing}
        for column, (codes, distinct) in coded.items():
            values = np.array([values_of[text] for text in distinct])
            junk = np.isnan(values) & [text not in blanks for text in distinct]
            units = frozenset(figures[text].unit for text in distinct) - {""}
            parsed[column] = Numbers(values[codes], junk[codes], units)
        absent = [parse_figure(text).value(".") for text in self.options.missing]
        for values, _, _ in parsed.values():
            values[np.isinf(values) | np.isin(values, absent)] = np.nan
        return {column: parsed[column] for column in columns}

    def _mark(
        self,
        figures: dict[str, Figure],
        parsed: dict[int, Numbers],
        coded: dict[int, Coded],
        rows: NDArray[np.bool_],
    ) -> str:
        points_seen = bool(coded) and any(
            (np.nan_to_num(values, posinf=0, neginf=0) % 1).any()
            for values, _, _ in parsed.values()
        )
        try:
            return decimal_mark(figures, self.sheet.separator, points_seen)
        except AmbiguousMarkError as error:
            codes, texts = next(column for column in coded.values() if error.cell in column.texts)
            row = np.flatnonzero(rows)[np.argmax(codes == texts.index(error.cell))]
            mend = f"name the decimal mark, as in {setting('decimal', quoted(','))}"
            raise self.place(int(row)).error(f"{error}; {mend}") from None

    def _malformed(self, error: Exception) -> Exception:
        last = self.sheet.header.line
        for row in self.sheet.rows():
            if len(row.cells) > len(self.sheet.header.cells):
                return self.sheet.too_wide(row)
            if any("\n" in cell for cell in row.cells):
                return self.sheet.place(last + 1).error("a quote opens here and is not closed")
            last = row.line
        return self.sheet.place().error(f"cannot be read as a table: {error}")


def _most_trailing(sheet: Sheet) -> int:
    with sheet.body() as file:
        lines = [line.rstrip() for line in islice(file, 50)]
    widest = max((line.count(sheet.separator) + 1 for line in lines), default=0)
    trailing = any(line.endswith(sheet.separator) for line in lines)
    return max(0, widest - len(sheet.header.cells) - 1) if trailing else 0
