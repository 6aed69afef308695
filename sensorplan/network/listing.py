"""A CSV of nodes, turned into the entries that the YAML would have held."""

import re
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from runtime.spec import MAX_NODES
from sensorplan.network.document import TOO_MANY_NODES, Document, Items, Mapping
from sensorplan.network.fields import Section
from sensorplan.network.models import DeviceEntry, NodeEntry, PriorEntry
from sensorplan.network.validation import validate
from sensorplan.problems import Problems, listed, quoted, suggestion
from sensorplan.tables.angles import in_degrees
from sensorplan.tables.ids import clean_id
from sensorplan.tables.numbers import is_blank
from sensorplan.tables.pairs import numbers_in
from sensorplan.tables.sheet import Row, Sheet, Source, key_of, open_sheet

_IDS = ("id", "node_id", "node", "sensor_id", "sensor", "station_id", "station", "mote", "name")
_FLAT = (("x", "x_m", "easting"), ("y", "y_m", "northing"), ("z", "z_m"))
_GLOBAL = (("lat", "latitude"), ("lon", "longitude", "lng", "long"))
_VALID = (("valid_min", "valid_low"), ("valid_max", "valid_high"))
_PRIOR_KEYS = [key for key in PriorEntry.model_fields if key != "states"]
_PATHS: dict[str, tuple[str, ...]] = {
    **{key: (key,) for key in NodeEntry.model_fields if key not in ("id", "listen", "device")},
    **{f"{lead}{key}": ("prior", key) for key in _PRIOR_KEYS for lead in ("", "prior_")},
    **{f"listen_{key}": ("listen", key) for key in ("every", "for")},
    **{f"device_{key}": ("device", key) for key in DeviceEntry.model_fields},
    **dict.fromkeys(("std", "stdev", "stddev", "std_dev", "sigma"), ("prior", "sd")),
    "prior": ("prior", "kind"),
}
_LISTS = ("at", "valid", "cost", "values", "counts", "probabilities")
_TEXTS = ("kind", "listen", "device", "reading_time")
_READINGS = ("mean", "sd", "noise", "values", "valid")
Fields = dict[tuple[str, ...], list[int]]


class NodeList(Section):
    nodes: list[NodeEntry]


class Listing(NamedTuple):
    entries: list[NodeEntry]
    document: Document
    geographic: bool
    notes: tuple[str, ...]


def read_listing(path: Path, travel_model: str) -> Listing:
    sheet = open_sheet(Source(path), _header, "has no header with an `id` column")
    rows = list(islice(sheet.records(), MAX_NODES + 1))
    if not rows:
        raise sheet.place().error("the file lists no nodes")
    if len(rows) > MAX_NODES:
        raise sheet.place(rows[-1].line).error(TOO_MANY_NODES)
    id_column = sheet.column(*_IDS)
    assert id_column is not None
    fields, geographic = _fields(sheet, travel_model)
    notes = _unused(sheet, fields, id_column)

    cells = [{keys: _parts(keys, row, at) for keys, at in fields.items()} for row in rows]
    for parts in cells if geographic else ():
        parts["at",] = list(map(in_degrees, parts["at",], ("NS", "EW")))
    _check_percentages(sheet, rows, cells)
    figures = [
        (row.line, part)
        for row, parts in zip(rows, cells, strict=True)
        for keys in fields
        if not set(keys).intersection(_TEXTS)
        for part in parts[keys]
    ]
    numbers = {cell: repr(value) for cell, value in numbers_in(sheet, figures).items()}
    _check_costs(sheet, rows, fields)
    nodes = Items()
    nodes.lines = [row.line for row in rows]
    for row, parts in zip(rows, cells, strict=True):
        if not row.cell(id_column):
            raise sheet.place(row.line).error("the row has no id; give it one, or remove the row")
        entry = _mapping(row.line, id=clean_id(row.cell(id_column)))
        for keys, texts in parts.items():
            if not all(map(is_blank, texts)):
                _put(entry, keys, texts, numbers, row.line)
        nodes.append(entry)
    document = Document(path, _mapping(sheet.header.line, nodes=nodes))
    return Listing(validate(NodeList, document, Problems()).nodes, document, geographic, notes)


def _header(rows: list[Row]) -> Row | None:
    """Of the rows that name an id column, take the widest: a title may say "Station" too."""
    named = [row for row in rows if any(key_of(cell) in _IDS for cell in row.cells)]
    return max(named, key=lambda row: len(row.cells), default=None)


def _fields(sheet: Sheet, travel_model: str) -> tuple[Fields, bool]:
    """Return the columns that give each key, and whether positions are in degrees."""
    here = sheet.place(sheet.header.line)
    fields: Fields = {}
    for name, keys in _PATHS.items():
        if (column := sheet.column(name)) is not None:
            if keys in fields:
                raise here.error(f"two columns give {'.'.join(keys)}; keep one")
            fields[keys] = [column]
    flat, degrees, valid = (_group(sheet, names) for names in (_FLAT, _GLOBAL, _VALID))
    if travel_model == "plane" and degrees and not flat:
        raise here.error("positions are latitude and longitude; set travel.model to globe")
    if travel_model == "globe" and flat and not degrees:
        raise here.error("positions are x and y; head them lat and lon, or use travel.model plane")
    geographic = bool(degrees) and (travel_model == "globe" or not flat)
    for key, columns in (("at", degrees if geographic else flat), ("valid", valid)):
        if columns:
            fields[key,] = columns
    for column in [] if geographic else flat:
        if re.search(r"[(\[]\s*(km|cm|mm|ft|feet|mi)", sheet.header.cells[column].lower()):
            raise here.error(f"{quoted(sheet.header.cells[column])} should be in metres")
    return fields, geographic


def _group(sheet: Sheet, names: tuple[tuple[str, ...], ...]) -> list[int]:
    columns = [sheet.column(*spellings) for spellings in names]
    if (columns[0] is None) != (columns[1] is None):
        cause = f"the columns {names[0][0]} and {names[1][0]} go together, but one is missing"
        raise sheet.place(sheet.header.line).error(cause)
    return [] if columns[0] is None else [column for column in columns if column is not None]


def _unused(sheet: Sheet, fields: Fields, id_column: int) -> tuple[str, ...]:
    """Note the columns that mean nothing here, but refuse one that looks like a misspelt key."""
    used = {id_column}.union(*fields.values())
    unused = [name for at, name in enumerate(sheet.header.cells) if name and at not in used]
    absent = [name for name, keys in _PATHS.items() if keys not in fields and len(name) > 3]
    for name in unused:
        if hint := suggestion(key_of(name), absent, likeness=0.75):
            cause = f"unknown column {quoted(name)}{hint} If not, rename it"
            raise sheet.place(sheet.header.line).error(cause)
    return (f"{sheet.place()}: did not use the columns {listed(unused)}",) if unused else ()


def _parts(keys: tuple[str, ...], row: Row, columns: list[int]) -> list[str]:
    """Return a key's cells, or the entries of a list that stands in one cell."""
    cells = [row.cell(column) for column in columns]
    if len(cells) > 1 or keys[-1] not in _LISTS:
        return cells
    text = cells[0].strip("[]()")
    parts = re.split(r"\s*[;|]\s*|,? +", text)
    is_lone_cost = keys == ("cost",) and text == cells[0]
    return parts if len(parts) > 1 or is_lone_cost else text.split(",")


def _check_costs(sheet: Sheet, rows: list[Row], fields: Fields) -> None:
    for row in rows if sheet.separator == "," and ("cost",) in fields else ():
        if re.fullmatch(r"[1-9]\d*,\d+", cell := row.cell(fields["cost",][0])):
            forms = (
                f"write {cell.replace(',', '.')} for one cost or {cell.replace(',', ' ')} for two"
            )
            raise sheet.place(row.line).error(f"the cost {quoted(cell)} is ambiguous; {forms}")


def _check_percentages(
    sheet: Sheet, rows: list[Row], cells: list[dict[tuple[str, ...], list[str]]]
) -> None:
    """A moisture of 24% is the reading 24, but a spreadsheet also shows 0.24 so."""
    for row, parts in zip(rows, cells, strict=True):
        texts = (text for keys in parts if keys[-1] in _READINGS for text in parts[keys])
        if cell := next((text for text in texts if text.endswith("%")), None):
            mend = "write it as the sensor would, such as 24 or 0.24, with no % sign"
            raise sheet.place(row.line).error(f"{quoted(cell)} is ambiguous; {mend}")


def _put(
    entry: Mapping, keys: tuple[str, ...], texts: list[str], numbers: dict[str, str], line: int
) -> None:
    if not set(keys).intersection(_TEXTS):
        texts = [numbers.get(text, text) for text in texts]
    for key in keys[:-1]:
        entry.lines[key] = line
        entry = entry.setdefault(key, _mapping(line))
    entry.lines[keys[-1]] = line
    entry[keys[-1]] = texts if keys[-1] in _LISTS else texts[0]


def _mapping(line: int, **values: object) -> Mapping:
    mapping = Mapping(values)
    mapping.lines = dict.fromkeys(values, line)
    return mapping
