"""The `history` section: reading its files for the roster."""

from dataclasses import replace

import pandas as pd

from planner.network import History
from sensorplan.network.document import Document
from sensorplan.network.models import NetworkFile, NodeEntry
from sensorplan.network.paths import beside
from sensorplan.network.roster import Roster


def load_history(file: NetworkFile, document: Document, roster: Roster) -> tuple[History, Roster]:
    assert file.history
    frame = pd.read_csv(beside(document, file.history.path[0], "history"), index_col=0)
    times = pd.Series(pd.to_datetime(frame.index).as_unit("s").asi8.astype(float))
    values = frame.to_numpy(float).copy(order="C")
    history = History(
        tuple(frame.columns), times.to_numpy().copy(), values, float(times.diff().mode()[0])
    )
    entries = roster.entries or [NodeEntry.model_validate({"id": name}) for name in history.ids]
    return history, replace(roster, entries=entries)
