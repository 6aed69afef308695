"""Travel costs between places: a square table, or a row for each from, to and cost."""

import math
from collections.abc import Collection
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from planner.network import CostMatrix
from sensorplan.problems import listed, quoted
from sensorplan.tables.ids import clean_id, match_ids
from sensorplan.tables.numbers import is_blank
from sensorplan.tables.pairs import FROM, TO, by_pair, column_values, numbers_in, pair_header
from sensorplan.tables.sheet import Row, Sheet, Source, key_of, open_sheet

_NO_WAY = ("inf", ".inf", "infinity", "∞", "x")


def read_matrix(path: Path, known: Collection[str] = ()) -> CostMatrix:
    """Return the costs, mirrored if no pair is given both ways. Ids are matched to `known` ones."""
    lack = "no header names the places, or the columns from, to, cost"
    sheet = open_sheet(Source(path), lambda rows: pair_header(rows) or _square_header(rows), lack)
    ids, costs = _from_pairs(sheet) if pair_header([sheet.header]) else _from_square(sheet)
    np.fill_diagonal(costs, np.nan)
    blank = np.isnan(costs)
    if (blank | blank.T).all():
        costs = np.where(blank, costs.T, costs)
    costs[np.isnan(costs)] = np.inf
    np.fill_diagonal(costs, 0.0)
    return CostMatrix(tuple(match_ids(ids, known).values()), costs)


def _square_header(rows: list[Row]) -> Row | None:
    """Find the first row that names the rows below it, or failing that is as wide as any."""
    for index, row in enumerate(rows[:-1]):
        names = {cell.casefold() for cell in row.cells}
        if len(row.cells) > 1 and rows[index + 1].cells[0].casefold() in names - {""}:
            return row
    widest = max(rows, key=lambda row: len(row.cells), default=None)
    return widest if widest and len(widest.cells) > 1 else None


def _from_pairs(sheet: Sheet) -> tuple[list[str], NDArray[np.float64]]:
    others = [
        i for i, name in enumerate(sheet.header.cells) if key_of(name) not in ("", *FROM, *TO)
    ]
    column = others[0] if len(others) == 1 else sheet.column("cost")
    if column is None:
        raise sheet.place(sheet.header.line).error("no column is headed `cost`")
    rows = list(sheet.records())
    given = by_pair(sheet, rows, column_values(sheet, rows, column))
    ids = list(dict.fromkeys(end for pair in given for end in pair))
    index = {name: at for at, name in enumerate(ids)}
    costs = np.full((len(ids), len(ids)), np.nan)
    for (source, target), cost in given.items():
        costs[index[source], index[target]] = cost
    return ids, costs


def _from_square(sheet: Sheet) -> tuple[list[str], NDArray[np.float64]]:
    headings = [clean_id(cell) for cell in sheet.header.cells]
    rows = list(sheet.records(width=len(headings) + 1))
    labels = [clean_id(row.cells[0]) for row in rows]
    # R writes no heading above the row names; other writers leave out the names altogether.
    cornerless = len(rows) == len(headings) and headings[0]
    ids = headings if cornerless else headings[1:]
    names = match_ids(labels, ids)
    labels = [names[label] for label in labels]
    labelled = not cornerless or any(len(row.cells) > len(ids) for row in rows)
    labels = labels if labelled else ids
    if len(set(ids)) < len(ids) or sorted(labels) != sorted(ids):
        odd = sorted(set(labels) ^ set(ids)) or [n for n in ids if (ids + labels).count(n) > 2]
        cause = f"each place needs one row and one column, which is not so for {listed(odd)}"
        raise sheet.place(sheet.header.line).error(cause)

    first_lines: dict[str, int] = {}
    for row in reversed(rows):
        if len(row.cells) > len(ids) + labelled:
            raise sheet.too_wide(row)
        first_lines.update(dict.fromkeys(row.cells[labelled:], row.line))
    numbers = numbers_in(sheet, [(line, cell) for cell, line in first_lines.items()])
    for cell, line in first_lines.items():
        if is_blank(cell) or cell.lower() in _NO_WAY:
            numbers[cell] = math.inf if cell.lower() in _NO_WAY else math.nan
        elif numbers.get(cell, -1) < 0:
            cause = f"{quoted(cell)} is not a cost of 0 or more; leave a cell empty for no way"
            raise sheet.place(line).error(cause)
    index = {name: at for at, name in enumerate(ids)}
    costs = np.full((len(ids), len(ids)), np.nan)
    for label, row in zip(labels, rows, strict=True):
        costs[index[label], : len(row.cells) - labelled] = [
            numbers[c] for c in row.cells[labelled:]
        ]
    return ids, costs
