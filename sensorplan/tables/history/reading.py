"""`read_logs`: any number of log files as one `History`."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from planner.network import History
from planner.progress import report
from sensorplan.durations import format_duration
from sensorplan.problems import Place, listed
from sensorplan.tables.history.grid import align
from sensorplan.tables.history.header import Header, read_header
from sensorplan.tables.history.logfile import Log, Series, read_log
from sensorplan.tables.history.loggers import check_alike, check_not_loggers, name_loggers
from sensorplan.tables.history.options import (
    MAX_CELLS,
    MAX_HISTORY_NODES,
    TOO_MANY_CELLS,
    TOO_MANY_NODES,
    Options,
)
from sensorplan.tables.history.timing import AmbiguousDatesError
from sensorplan.tables.ids import match_spellings, natural_order, respellings

ValidRange = Callable[[str], tuple[float, float] | None]
_MOST_FILE_NOTES = 12
_MANY_FILES = 50


def read_logs(
    paths: Sequence[Path], options: Options, valid: ValidRange = lambda _: None
) -> History:
    """Read the logs. `valid` gives the range outside which a node's readings are dropped."""
    if len(paths) > _MANY_FILES:
        _refuse_too_many_files(paths, options)
    headers, cells = [], 0
    for path in paths:
        headers.append(read_header(path, options, cells))
        cells += headers[-1].cells
    logs = _read_each(headers)
    notes = [note for log in logs for note in log.notes]
    if len(notes) > _MOST_FILE_NOTES:
        notes[_MOST_FILE_NOTES:] = [f"and {len(notes) - _MOST_FILE_NOTES} more notes on the files"]
    here = Place(paths[0])
    parts = _by_node(logs, options, notes)
    if len(parts) > MAX_HISTORY_NODES:
        raise here.error(TOO_MANY_NODES)
    series = _joined(parts, notes)
    _drop_invalid(series, valid, here, notes)
    if empty := [name for name, one in series.items() if np.isnan(one.values).all()]:
        notes.append(f"the history has no readings of {listed(empty)}")
    if len(empty) == len(series):
        raise here.error("the history holds no readings" + "".join(f"\n  {n}" for n in notes[:3]))
    grid = align(list(series.values()), options)
    if grid.crowded:
        every = format_duration(grid.step_s)
        notes.append(
            f"kept one reading of each node every {every}, which left out {grid.crowded:,}"
        )
    timezone = options.timezone or "UTC"
    return History(tuple(series), grid.times_s, grid.values, grid.step_s, timezone, tuple(notes))


def _refuse_too_many_files(paths: Sequence[Path], options: Options) -> None:
    """Judge from three files whether all of them pass a limit, since opening each takes long."""
    some = [paths[0], paths[len(paths) // 2], paths[-1]]
    headers = [read_header(path, options) for path in some]
    per_byte = min(h.cells / path.stat().st_size for h, path in zip(headers, some, strict=True))
    if per_byte * sum(path.stat().st_size for path in paths) > 1.01 * MAX_CELLS:
        raise Place(paths[0]).error(TOO_MANY_CELLS)
    if len(paths) > MAX_HISTORY_NODES and not (options.roster or options.only or options.ignore):
        logs = _read_each(headers)
        if all(log.lone for log in logs) and len(_by_node(logs, options, [])) == len(some):
            raise Place(paths[0]).error(TOO_MANY_NODES)


def _read_each(headers: Sequence[Header]) -> list[Log]:
    """A file whose dates are ambiguous takes the order that the others prove."""
    logs: dict[int, Log] = {}
    waiting: dict[int, AmbiguousDatesError] = {}
    for index, header in enumerate(headers):
        report("Reading the history", index, len(headers))
        try:
            logs[index] = read_log(header)
        except AmbiguousDatesError as error:
            waiting[index] = error
    proven = {log.order for log in logs.values()} - {None}
    for index, ambiguity in waiting.items():
        if len(proven) != 1:
            raise ambiguity.args[0]
        options = replace(headers[index].options, dates=next(iter(proven)))
        logs[index] = read_log(replace(headers[index], options=options))
    return [logs[index] for index in range(len(headers))]


def _by_node(logs: Sequence[Log], options: Options, notes: list[str]) -> dict[str, list[Series]]:
    name_loggers([log for log in logs if log.lone], options, notes)
    check_not_loggers([log for log in logs if log.wide and not log.lone])
    check_alike(logs, options)
    parts: dict[str, list[Series]] = defaultdict(list)
    for log in logs:
        counts = {name: len(one.values) for name, one in log.series.items()}
        names = match_spellings(counts, options.roster or parts)
        if change := respellings(names):
            notes.append(f"{log.header.sheet.place()}: {change}")
        for name, one in log.series.items():
            if options.keeps(name):
                parts[names[name]].append(one)
    if options.only and not parts:
        raise (
            logs[0]
            .header.sheet.place()
            .error(f"no id matches {listed(options.only)} of history.only")
        )
    if not any(name in options.roster for name in parts):
        return {name: parts[name] for name in sorted(parts, key=natural_order)}
    if strangers := [name for name in parts if name not in options.roster]:
        notes.append(f"left out the readings of {listed(strangers)}, which `nodes` does not list")
    return {name: parts[name] for name in options.roster if name in parts}


def _joined(parts: dict[str, list[Series]], notes: list[str]) -> dict[str, Series]:
    """Put each node's readings in order. Of two at one time, the later in the files stands."""
    joined, clashes = {}, 0
    for name, own in parts.items():
        times, values, hold_s = own[0]
        if len(own) > 1 or (np.diff(times) <= 0).any():
            times = np.concatenate([one.times_s for one in own])
            values = np.concatenate([one.values for one in own])
            order = np.lexsort((~np.isnan(values), times))
            times, values = times[order], values[order]
            last = np.append(np.diff(times) > 0, True)[: len(times)]
            clashes += int(np.sum((np.abs(np.diff(values)) > 0) & ~last[:-1]))
            times, values, hold_s = times[last], values[last], max(one.hold_s for one in own)
        joined[name] = Series(times, values, hold_s)
    if clashes:
        cause = f"dropped {clashes:,} reading(s) that a later row gives again with another value"
        notes.append(f"{cause}; if clocks went back an hour, set history.timezone")
    return joined


def _drop_invalid(
    series: dict[str, Series], valid: ValidRange, here: Place, notes: list[str]
) -> None:
    faults: dict[str, int] = {}
    total, example = 0, 0.0
    for name, (_, values, _) in series.items():
        total += int(np.sum(~np.isnan(values)))
        low, high = valid(name) or (-1e30, 1e30)
        if (outside := (values < low) | (values > high)).any():
            faults[name], example = int(outside.sum()), float(values[outside][0])
            values[outside] = np.nan
    count = sum(faults.values())
    what = f"{count:,} reading(s) of {listed(faults, 4)}, such as {example:g},"
    if 2 * count > total:
        raise here.error(f"{what} are outside `valid`, and that is most of them; check its unit")
    if faults:
        notes.append(f"dropped {what} outside `valid`")
