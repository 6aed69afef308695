"""Choosing a new network's settings from its logs."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from planner.network import History
from runtime.errors import InputError
from sensorplan.network.models import HistorySection
from sensorplan.problems import listed
from sensorplan.starter.ranges import generous_range, missing_codes
from sensorplan.starter.template import Draft
from sensorplan.tables.history.options import flag_of

_SHARE_READ = 0.2
_USUAL_EVERY_S = 900.0
_SHORTEST_EVERY_S = 60.0
_SAMPLE_NODES = 4
_FEW_ROWS = 50
Keys = dict[str, str | list[str]]


def plain_draft(
    output: Path, find: str, top: int, unit: str, every_s: float | None, timezone: str | None
) -> Draft:
    """Return the settings for a network with no logs."""
    _section({"path": "-", "timezone": timezone or "UTC"})
    name = output.resolve().parent.name if output.stem == "network" else output.stem
    every_s = every_s or _USUAL_EVERY_S
    return Draft(name or "network", find, top, unit, every_s, timezone, _SAMPLE_NODES, 3, None, {})


def fitted_draft(
    draft: Draft, logs: list[str], keys: Keys, folder: Path, every_s: float | None
) -> tuple[Draft, History]:
    """Fit the settings to the logs, which `keys` describe. The network will live in `folder`."""
    from sensorplan.network.history import logs_named, options_of
    from sensorplan.tables.history.reading import read_logs

    options = options_of(_section({"path": logs, **keys}))
    paths = [path for pattern in logs for path in logs_named(pattern)]
    options = replace(options, timezone=draft.timezone, schedule_s=every_s or _SHORTEST_EVERY_S)
    history = read_logs(paths, options)
    distinct = np.unique(history.values[~np.isnan(history.values)])
    notes = list(history.notes)
    if codes := missing_codes(distinct):
        keys = keys | {"missing": [*keys.get("missing", []), *(f"{code:g}" for code in codes)]}
        distinct = distinct[~np.isin(distinct, codes)]
        notes.append(f"took {listed(f'{code:g}' for code in codes)} to mean a missing reading")
    valid = generous_range(distinct, float(np.nanmedian(history.values)))
    if valid and (faults := distinct[(distinct < valid[0]) | (distinct > valid[1])]).size:
        examples = listed((f"{fault:g}" for fault in faults), 3)
        notes.append(f"took {examples} for faults; if they are real, widen `valid`")
    count = len(history.ids)
    if count == 1:
        notes.append("there is only one node, so nothing to choose; name every node's log")
    if len(history.times_s) < _FEW_ROWS:
        notes.append("the history is short, and may not plan; a few hundred rows are better")
    fitted = replace(
        draft,
        every_s=every_s or max(history.step_s, _SHORTEST_EVERY_S),
        nodes=count,
        average=min(count, max(draft.top + 1, round(_SHARE_READ * count))),
        valid=valid,
        history={"path": [_seen_from(folder, pattern) for pattern in logs], **keys},
    )
    return fitted, replace(history, notes=tuple(notes))


def _section(keys: Keys) -> HistorySection:
    try:
        return HistorySection.model_validate(keys)
    except ValidationError as failure:
        error = failure.errors()[0]
        cause = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
        raise InputError(f"{flag_of(str(error['loc'][0]))} {cause}") from None


def _seen_from(folder: Path, pattern: str) -> str:
    path = Path(pattern)
    if not path.is_absolute() and not pattern.startswith("~"):
        path = Path(os.path.relpath(path, folder.resolve()))
    return path.as_posix()
