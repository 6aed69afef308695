"""Travel costs between places: a square table, or a row for each from, to and cost."""

import math
from collections import Counter
from collections.abc import Collection
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from planner.network import CostMatrix
from runtime.spec import MAX_NODES
from sensorplan.problems import listed, quoted
from sensorplan.tables.ids import clean_id, match_ids
from sensorplan.tables.numbers import is_blank, parse_figure
from sensorplan.tables.pairs import FROM, TO, by_pair, column_values, ends, numbers_in, pair_header
from sensorplan.tables.sheet import Row, Sheet, Source, key_of, open_sheet

_NO_WAY = ("inf", ".inf", "infinity", "∞", "x")


def read_matrix(path: Path, known: Collection[str] = ()) -> CostMatrix:
    """Return the costs, mirrored if no pair is given both ways. Ids are matched to `known` ones."""
    lack = "has no header that names the places, or the columns from, to, cost"
    sheet = open_sheet(Source(path), lambda rows: pair_header(rows) or _square_header(rows), lack)
    ids, costs = _from_pairs(sheet, known) if pair_header([sheet.header]) else _from_square(sheet)
    np.fill_diagonal(costs, np.nan)
    blank = np.isnan(costs)
    if (blank | blank.T).all():
        costs = np.where(blank, costs.T, costs)
    costs[np.isnan(costs)] = np.inf
    np.fill_diagonal(costs, 0.0)
    return CostMatrix(tuple(match_ids(ids, known).values()), costs)


def _square_header(rows: list[Row]) -> Row | None:
    """Find the first row that names the rows below it, or failing that is as wide as any."""
    widest = max(rows, key=lambda row: len(row.cells), default=None)
    if widest is None or len(widest.cells) < 2:
        return None
    for row, below in pairwise(rows[: rows.index(widest) + 1]):
        names = {cell.casefold() for cell in row.cells} - {""}
        if len(row.cells) > 1 and below.cells[0].casefold() in names:
            return row
    return widest


def _from_pairs(sheet: Sheet, known: Collection[str]) -> tuple[list[str], NDArray[np.float64]]:
    others = [
        i for i, name in enumerate(sheet.header.cells) if key_of(name) not in ("", *FROM, *TO)
    ]
    column = others[0] if len(others) == 1 else sheet.column("cost")
    if column is None:
        raise sheet.place(sheet.header.line).error("no column is headed `cost`")
    rows = list(sheet.records())
    given = by_pair(sheet, rows, ends(sheet, rows, known)[0], column_values(sheet, rows, column))
    ids = list(dict.fromkeys(end for pair in given for end in pair))
    if len(ids) > MAX_NODES + 1:
        raise sheet.place().error(f"there are more than {MAX_NODES:,} places, which is the limit")
    index = {name: at for at, name in enumerate(ids)}
    costs = np.full((len(ids), len(ids)), np.nan)
    for (source, target), cost in given.items():
        costs[index[source], index[target]] = cost
    return ids, costs


def _from_square(sheet: Sheet) -> tuple[list[str], NDArray[np.float64]]:
    headings = [clean_id(cell) for cell in sheet.header.cells]
    rows = list(sheet.records(width=len(headings) + 1))
    if len(rows) == len(headings) and headings[0]:
        # R writes no heading above the row names; other writers leave out the names altogether.
        if all(len(row.cells) <= len(headings) for row in rows):
            rows = [
                Row(row.line, [name, *row.cells]) for name, row in zip(headings, rows, strict=True)
            ]
        headings.insert(0, "")
    for row in rows:
        if len(row.cells) > len(headings):
            raise sheet.too_wide(row)
    ids, columns = _places(sheet, headings, rows)
    cells = [[row.cell(column) for column in columns] for row in rows]
    first_lines: dict[str, int] = {}
    for row, own in zip(reversed(rows), reversed(cells), strict=True):
        first_lines.update(dict.fromkeys(own, row.line))
    numbers = numbers_in(sheet, [(line, cell) for cell, line in first_lines.items()])
    for cell, line in first_lines.items():
        if is_blank(cell) or cell.lower() in _NO_WAY:
            numbers[cell] = math.inf if cell.lower() in _NO_WAY else math.nan
        elif numbers.get(cell, -1) < 0:
            cause = f"{quoted(cell)} is not a cost of 0 or more; leave a cell empty for no way"
            raise sheet.place(line).error(cause)
    costs = np.array([[numbers[cell] for cell in own] for own in cells])
    _check_triangle(sheet, rows, costs)
    return ids, costs


def _check_triangle(sheet: Sheet, rows: list[Row], costs: NDArray[np.float64]) -> None:
    """Half a table that is filled up with zeros, or pushed to the left, would make travel free."""
    if len(rows) < 3:
        return
    if (costs > 0).any() and not (np.tril(costs, -1).any() and np.triu(costs, 1).any()):
        cause = (
            "all costs on one side of the diagonal are 0; empty those cells to mirror the others"
        )
        raise sheet.place().error(f"{cause}, or if those ways are free, list from,to,cost")
    shortening = all(len(row.cells) == len(below.cells) + 1 for row, below in pairwise(rows))
    if shortening and np.nan_to_num(costs.diagonal(), posinf=0).any():
        cause = "each row is shorter than the last, so its costs stand under the wrong places"
        raise sheet.place(rows[1].line).error(f"{cause}; start a triangle's rows with empty cells")


def _places(sheet: Sheet, headings: list[str], rows: list[Row]) -> tuple[list[str], list[int]]:
    """Return the rows' names, and the column of each. Columns with no numbers are remarks."""
    worded = [
        column
        for column in range(len(headings))
        if all(math.isnan(parse_figure(row.cell(column)).value(".")) for row in rows)
    ]
    named = set(headings) - {""}
    label = next((at for at in worded if all(row.cell(at) in named for row in rows)), 0)
    ids = [clean_id(row.cell(label)) for row in rows]
    names = match_ids((name for at, name in enumerate(headings) if at != label), ids)
    places = [
        (names[name], at)
        for at, name in enumerate(headings)
        if at != label and (names[name] in ids or at not in worded)
    ]
    in_rows, in_columns = Counter(ids), Counter(name for name, _ in places)
    if odd := [n for n in in_rows + in_columns if (in_rows[n], in_columns[n]) != (1, 1)]:
        cause = (
            f"each place needs one row and one column, which is not so for {listed(sorted(odd))}"
        )
        raise sheet.place(sheet.header.line).error(cause)
    if not ids:
        raise sheet.place().error("the file lists no costs")
    column_of = dict(places)
    return ids, [column_of[name] for name in ids]
