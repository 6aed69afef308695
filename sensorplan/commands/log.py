"""`sensorplan log`: a station's past answers, or its readings, as CSV or JSON."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

from runtime.errors import InputError
from sensorplan.commands.options import DEFAULT_KEY_FILE, AsJson, KeyFile
from sensorplan.commands.station_options import DEFAULT_PLACE, DEFAULT_WAIT, Place, StationId, Wait
from sensorplan.durations import parse_duration

if TYPE_CHECKING:
    from runtime.service.orders import ReadLog


def log(
    place: Place = DEFAULT_PLACE,
    readings: Annotated[
        bool, typer.Option("--readings", help="List readings, in a form that `history:` reads.")
    ] = False,
    events: Annotated[bool, typer.Option("--events", help="List a monitor's events.")] = False,
    last: Annotated[
        int | None,
        typer.Option(min=1, max=10**12, metavar="N", help="Only the last N queries or events."),
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="WHEN", help="From a date (2026-04-01) or an age (7d).")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .csv or .json file to write.")
    ] = None,
    key_file: KeyFile = DEFAULT_KEY_FILE,
    station: StationId = "",
    wait: Wait = DEFAULT_WAIT,
    as_json: AsJson = False,
) -> None:
    """Print a station's past answers as CSV or JSON, oldest first."""
    import io
    import sys

    from runtime.files import replace_file
    from runtime.service.orders import ReadLog
    from sensorplan.answers import answer_rows, event_rows, reading_rows
    from sensorplan.operating import reader
    from sensorplan.spreadsheet import write_rows

    if readings and events:
        raise InputError("choose either --readings or --events")
    if output and output.suffix.lower() not in (".csv", ".json"):
        raise InputError(f"{output}: the output's name must end in .csv or .json")
    rows = reading_rows if readings else event_rows if events else answer_rows
    first = ReadLog("event" if events else "answer", 0, last, _moment(since) if since else None)
    as_json = as_json or (output is not None and output.suffix.lower() == ".json")
    with reader(place, key_file, station, wait) as read:
        records, text = _records(read, first), io.StringIO()
        out = text if output else sys.stdout
        if not as_json:
            write_rows(out, rows(records))
        else:
            _write_json(out, _as_objects(rows(records)) if readings else records)
    if output:
        content = text.getvalue().encode()
        _check_replaceable(output, content, readings and not as_json)
        replace_file(output, content)


def _check_replaceable(path: Path, content: bytes, is_history: bool) -> None:
    """Only an earlier export may go. A history looks like one, so its every row must be kept."""
    old, new = path.read_bytes().splitlines() if path.exists() else [], content.splitlines()
    if is_history:
        is_export = set(old) <= set(new)
    elif new[0] == b"[":
        is_export = all(x in (b"[", b"]") or x.startswith((b'{"id":', b'{"time":')) for x in old)
    else:
        is_export = old[:1] in ([], new[:1])
    if not is_export:
        raise InputError(
            f"{path} holds something that this export lacks, so it was kept; name a new file"
        )


def _moment(since: str) -> float:
    try:
        return datetime.fromisoformat(since).timestamp()
    except (ValueError, OverflowError):
        try:
            return datetime.now().timestamp() - parse_duration(since)
        except ValueError:
            raise InputError(
                "--since takes a date such as 2026-04-01, or an age such as 7d"
            ) from None


def _records(read: Callable[["ReadLog"], bytes], wanted: "ReadLog") -> Iterator[dict[str, Any]]:
    """Fetch the first page at once, so that a failure comes before any output."""
    import msgspec

    from runtime.service.status import PAGE

    def pages(page: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        yield from page
        while len(page) == PAGE:
            following = msgspec.structs.replace(wanted, after=page[-1]["id"], last=None)
            yield from (page := msgspec.json.decode(read(following)))

    return pages(msgspec.json.decode(read(wanted)))


def _as_objects(rows: Iterator[tuple[object, ...]]) -> Iterator[dict[str, Any]]:
    headings = list(map(str, next(rows)))
    return (dict(zip(headings, row, strict=True)) for row in rows)


def _write_json(out: TextIO, records: Iterable[dict[str, Any]]) -> None:
    """Write an array as it comes, one object a line."""
    import msgspec

    out.write("[")
    for count, record in enumerate(records):
        out.write(f"{',' if count else ''}\n{msgspec.json.encode(record).decode()}")
    out.write("\n]\n")
