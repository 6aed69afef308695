"""Tables with a row for each pair of places: from, to and a number."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from sensorplan.problems import quoted
from sensorplan.tables.ids import clean_id, match_places, respellings
from sensorplan.tables.numbers import AmbiguousMarkError, is_blank, parse_numbers
from sensorplan.tables.sheet import Row, Sheet, key_of

Pair = tuple[str, str]
FROM = ("from", "src", "source", "sender", "origin", "tx", "from_id", "from_node")
TO = ("to", "dst", "target", "receiver", "destination", "dest", "rx", "to_id", "to_node")


def pair_header(rows: list[Row]) -> Row | None:
    for row in rows:
        keys = set(map(key_of, row.cells))
        if keys.intersection(FROM) and keys.intersection(TO):
            return row
    return None


def ends(sheet: Sheet, rows: Iterable[Row], known: Collection[str]) -> tuple[list[Pair], str]:
    """Return each row's ids, matched to `known` ones and to each other, and a note of changes."""
    source, target = sheet.column(*FROM), sheet.column(*TO)
    assert source is not None and target is not None
    pairs = []
    for row in rows:
        if not (row.cell(source) and row.cell(target)):
            raise sheet.place(row.line).error("the row needs an id under both `from` and `to`")
        pairs.append((clean_id(row.cell(source)), clean_id(row.cell(target))))
    names = match_places(Counter(end for pair in pairs for end in pair), known)
    return [(names[source], names[target]) for source, target in pairs], respellings(names)


def numbers_in(sheet: Sheet, cells: Sequence[tuple[int, str]]) -> dict[str, float]:
    """Return the value of each cell that is a number. Cells come with their lines."""
    try:
        return parse_numbers((cell for _, cell in cells), sheet.separator)
    except AmbiguousMarkError as error:
        line = next(line for line, cell in cells if cell == error.cell)
        mend = "write numbers with a point for decimals and no thousands mark"
        raise sheet.place(line).error(f"{error}; {mend}") from None


def column_values(sheet: Sheet, rows: Sequence[Row], column: int) -> list[float | None]:
    """Return a column's numbers, which may not be negative, with None for a blank."""
    cells = [(row.line, row.cell(column)) for row in rows]
    numbers = numbers_in(sheet, cells)
    for line, cell in cells:
        if numbers.get(cell, -1) < 0 and not is_blank(cell):
            heading = sheet.header.cells[column]
            raise sheet.place(line).error(f"{heading} is {quoted(cell)}, not a number of 0 or more")
    return [numbers.get(cell) for _, cell in cells]


def by_pair(
    sheet: Sheet, rows: Sequence[Row], pairs: Sequence[Pair], values: Sequence[float | None]
) -> dict[Pair, float]:
    """Key the values by their rows' ends, refusing a pair that is given two different ones."""
    found: dict[Pair, tuple[float, int]] = {}
    for row, pair, value in zip(rows, pairs, values, strict=True):
        if value is not None and found.setdefault(pair, (value, row.line))[0] != value:
            cause = f"{quoted(pair[0])} to {quoted(pair[1])} has another value on line"
            raise sheet.place(row.line).error(f"{cause} {found[pair][1]}; keep one")
    return {pair: value for pair, (value, _) in found.items()}
