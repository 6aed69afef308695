"""A network's history: finding its files, and reading them for the roster."""

import glob
import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from planner.network import History
from runtime.errors import InputError
from sensorplan.network.document import Document
from sensorplan.network.models import HistorySection, NetworkFile, NodeEntry
from sensorplan.network.paths import no_such_file, resolve
from sensorplan.network.roster import Roster
from sensorplan.tables.history.options import MAX_HISTORY_NODES, TOO_MANY_NODES, Options
from sensorplan.tables.history.reading import read_logs

if TYPE_CHECKING:
    from sensorplan.network.loading import LoadedNetwork

_LOG_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".gz")


def load_history(file: NetworkFile, document: Document, roster: Roster) -> tuple[History, Roster]:
    """Return the history, and the roster with any nodes that only the history names."""
    assert file.history
    if len(roster.entries) > MAX_HISTORY_NODES:
        raise document.place("nodes").error(TOO_MANY_NODES)
    folder = document.path.parent
    others = (file.nodes, file.links, file.matrix, file.travel.links, file.travel.matrix)
    tables = {resolve(folder, name) for name in others if isinstance(name, str)}
    paths: list[Path] = []
    for index, pattern in enumerate(file.history.path):
        found = [path for path in find_logs(folder, pattern) if path not in tables]
        if not found:
            cause = no_such_file("the history", resolve(folder, pattern))
            raise document.place("history", "path", index).error(cause)
        paths += found
    ranges = {entry.id: entry.valid for entry in roster.entries}
    options = options_of(file.history, roster=ranges)
    if file.schedule:
        timezone = options.timezone or file.schedule.timezone
        options = replace(options, timezone=timezone, schedule_s=file.schedule.every)
    history = read_logs(
        list(dict.fromkeys(paths)), options, lambda name: ranges.get(name) or roster.defaults.valid
    )
    if file.schedule and file.schedule.timezone:
        history = replace(history, timezone=file.schedule.timezone)
    if history.ids[0] not in ranges and all(entry.prior for entry in roster.entries):
        logged = [NodeEntry.model_validate({"id": name}) for name in history.ids]
        roster = replace(roster, entries=[*roster.entries, *logged])
    return history, roster


def read_history(path: str | os.PathLike[str], network: "LoadedNetwork | None" = None) -> History:
    """Read logs to replay, with the network's options and under its ids. Faults are kept in."""
    paths = logs_named(str(path))
    if network is None:
        return read_logs(paths, Options())
    options = options_of(network.history_section, roster=dict.fromkeys(n.id for n in network.nodes))
    if network.schedule:
        timezone = options.timezone or network.schedule.timezone
        options = replace(options, timezone=timezone, schedule_s=network.schedule.every_s)
    return read_logs(paths, options)


def logs_named(pattern: str) -> list[Path]:
    """Return the logs that a command's argument names."""
    if paths := find_logs(Path(), pattern):
        return paths
    raise InputError(no_such_file("the log", resolve(Path(), pattern)))


def find_logs(folder: Path, pattern: str) -> list[Path]:
    """Return the file that `pattern` names, those that it matches, or the logs in that folder."""
    path = resolve(folder, pattern)
    if path.is_file():
        return [path]
    if path.is_dir():
        found = [
            p for p in path.iterdir() if p.suffix.lower() in _LOG_SUFFIXES and p.name[0] != "."
        ]
    else:
        # Path.glob takes no absolute pattern, and matches hidden files.
        names = glob.glob(str(resolve(Path(), pattern)), root_dir=folder, recursive=True)  # noqa: PTH207
        found = [folder / name for name in names]
    return sorted(path for path in found if path.is_file())


def options_of(section: HistorySection | None, roster: Collection[str] = ()) -> Options:
    keys = section.model_dump(exclude={"path"}, exclude_none=True) if section else {}
    return Options(**keys, roster=roster)
