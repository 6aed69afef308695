"""`sensorplan init`"""

import os
import shlex
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import typer

from runtime.errors import InputError
from sensorplan.commands.options import DEFAULT_KEY_FILE, AsJson
from sensorplan.durations import format_duration, parse_duration
from sensorplan.outputs import check_folder

SCHEMA_FILE = "network.schema.json"


class Find(StrEnum):
    highest = "highest"
    lowest = "lowest"


def _about_logs(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=f"In the logs: {text}")


def init(
    logs: Annotated[
        list[str] | None,
        typer.Argument(metavar="CSV", help="Past readings: files, folders or patterns."),
    ] = None,
    find: Annotated[Find | None, typer.Option(case_sensitive=False, help="Required.")] = None,
    top: Annotated[int, typer.Option(min=1, help="How many nodes to name.")] = 1,
    every: Annotated[
        str | None, typer.Option(help="The time between queries, such as 15m; else the logs' step.")
    ] = None,
    unit: Annotated[str, typer.Option(help="The readings' unit, for display.")] = "",
    timezone: Annotated[str | None, typer.Option(help="The site's, such as Europe/Paris.")] = None,
    time: Annotated[list[str] | None, _about_logs("NAME", "the column of times.")] = None,
    node: Annotated[list[str] | None, _about_logs("NAME", "the column of node ids.")] = None,
    value: Annotated[str | None, _about_logs("NAME", "the column or quantity to read.")] = None,
    only: Annotated[list[str] | None, _about_logs("PATTERN", "the ids to keep.")] = None,
    ignore: Annotated[list[str] | None, _about_logs("PATTERN", "ids or columns to drop.")] = None,
    dates: Annotated[str | None, _about_logs("ORDER", "dmy, mdy or ymd.")] = None,
    decimal: Annotated[str | None, _about_logs("MARK", "the decimal mark.")] = None,
    missing: Annotated[list[str] | None, _about_logs("CELL", "a code for no reading.")] = None,
    encoding: Annotated[str | None, _about_logs("NAME", "the encoding, if not UTF-8.")] = None,
    step: Annotated[str | None, _about_logs("TIME", "keep one reading in each such time.")] = None,
    output: Annotated[Path, typer.Option("--output", "-o")] = Path("network.yaml"),
    key_file: Annotated[Path | None, typer.Option(help="Else network.key, beside it.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write a commented network.yaml and a key. Nothing is overwritten."""
    from runtime.files import replace_file
    from runtime.keys import create_keys
    from runtime.spec import Question
    from sensorplan.network.schema import schema_text
    from sensorplan.problems import listed
    from sensorplan.starter.drafting import fitted_draft, plain_draft
    from sensorplan.starter.template import network_text
    from sensorplan.tables.history.options import flag_of
    from sensorplan.terminal import progress, say, say_json, warn

    if find is None:
        raise InputError("say which node you are after: --find highest or --find lowest")
    key_file = key_file or output.parent / DEFAULT_KEY_FILE
    _check_places(output, key_file)
    try:
        every_s = None if every is None else parse_duration(every)
    except ValueError as error:
        raise InputError(f"--every {error}") from None
    given = {"time": time, "node": node, "value": value, "only": only, "ignore": ignore}
    given |= {"dates": dates, "decimal": decimal, "missing": missing, "encoding": encoding}
    keys = {key: text for key, text in (given | {"every": step}).items() if text}
    if keys and not logs:
        raise InputError(f"{flag_of(next(iter(keys)))} describes a log, but no CSV is given")

    draft, history = plain_draft(output, find.value, top, unit, every_s, timezone), None
    if logs:
        with progress():
            draft, history = fitted_draft(draft, logs, keys, output.parent, every_s)
        for note in history.notes:
            warn(f"note: {note}")
    if top > draft.nodes:
        raise InputError(f"--top is {top}, but there are only {draft.nodes} nodes")

    schema_file = output.parent / SCHEMA_FILE
    kept = [path for path in (key_file, schema_file) if os.path.lexists(path)]
    if key_file not in kept:
        create_keys(key_file)
    if schema_file not in kept:
        replace_file(schema_file, schema_text().encode())
    replace_file(output, network_text(draft, SCHEMA_FILE).encode())
    written = [str(path) for path in (output, key_file, schema_file) if path not in kept]
    question = Question(find.value, top, unit=unit).in_words()
    if as_json:
        say_json(
            {"question": question, "written": written, "kept": list(map(str, kept))}
            | {"nodes": draft.nodes, "average": draft.average, "valid": draft.valid}
        )
        return
    say(question)
    if history:
        first, last = (
            f"{datetime.fromtimestamp(time_s, ZoneInfo(history.timezone)):%d %b %Y %H:%M}"
            for time_s in history.times_s[[0, -1]]
        )
        rows = f"{len(history.times_s):,}, {format_duration(history.step_s)} apart"
        say(f"Nodes:   {listed(history.ids, 5)}")
        say(f"Rows:    {rows}, from {first} to {last} ({history.timezone})")
        say(f"Budget:  {draft.average:g} of {draft.nodes} readings a query, on average")
    say(f"Wrote {', '.join(written)}." + "".join(f" Kept your {path}." for path in kept))
    lead = "Next:" if history else "Put your nodes in it, then:"
    say(f"{lead} sensorplan compare {shlex.quote(str(output))}")


def _check_places(output: Path, key_file: Path) -> None:
    if os.path.lexists(output):
        raise InputError(f"{output} exists and was kept; remove it, or name another with -o")
    for path in (output, key_file):
        check_folder(path)
    if output.resolve() in (key_file.resolve(), (output.parent / SCHEMA_FILE).resolve()):
        raise InputError(f"{output} is also the name of the key or the schema; choose another")
