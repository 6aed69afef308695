"""The `history` section: reading its files for the roster."""

from dataclasses import replace

import polars as pl

from planner.network import History
from sensorplan.network.document import Document
from sensorplan.network.models import NetworkFile, NodeEntry
from sensorplan.network.paths import beside
from sensorplan.network.roster import Roster


def load_history(file: NetworkFile, document: Document, roster: Roster) -> tuple[History, Roster]:
    assert file.history
    frame = pl.read_csv(beside(document, file.history.path[0], "history"), infer_schema=False)
    times = frame.to_series(0).str.to_datetime().dt.epoch("s").cast(pl.Float64)
    values = frame[:, 1:].cast(pl.Float64)
    history = History(
        tuple(values.columns),
        times.to_numpy(),
        values.to_numpy(order="c"),
        float(times.diff().mode()[0]),
    )
    entries = roster.entries or [NodeEntry.model_validate({"id": name}) for name in history.ids]
    return history, replace(roster, entries=entries)
