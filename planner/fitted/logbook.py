"""The part of a history that a fit uses, as columns for the nodes that state no prior."""

from dataclasses import dataclass

import numpy as np

from planner.network import Network
from runtime.errors import InputError
from runtime.fitted.rules import Floats

MAX_NODES = 2000
MAX_ROWS = 20_000
MAX_CELLS = 10_000_000
LEAST_ROWS = 8


@dataclass(frozen=True, eq=False)
class Logbook:
    """`values[row, column]` is a reading of roster node `nodes[column]`, or NaN."""

    nodes: list[int]
    times_s: Floats
    values: Floats
    step_s: float

    def __len__(self) -> int:
        return len(self.times_s)

    def rows(self, rows: slice) -> "Logbook":
        return Logbook(self.nodes, self.times_s[rows], self.values[rows], self.step_s)


def logbook(network: Network) -> Logbook | None:
    """Return the latest rows, thinned to the schedule, or None if every node states a prior."""
    nodes = [index for index, node in enumerate(network.nodes) if node.prior is None]
    if not nodes:
        return None
    if len(nodes) > MAX_NODES:
        raise InputError(f"history can speak for {MAX_NODES:,} nodes at most, not {len(nodes):,}")
    history = network.history
    assert history is not None
    column = {name: at for at, name in enumerate(history.ids)}
    times_s, step_s = history.times_s, history.step_s
    rows = np.flatnonzero(np.isfinite(history.values).any(axis=1))
    if network.schedule and network.schedule.every_s >= 2 * step_s:
        slots = np.floor(times_s[rows] / network.schedule.every_s + 1e-9)
        thinned = rows[np.unique(slots, return_index=True)[1]]
        if len(thinned) >= 25 * LEAST_ROWS:
            rows, step_s = thinned, network.schedule.every_s
    rows = rows[-min(MAX_ROWS, MAX_CELLS // len(nodes)) :]
    columns = np.array([column[network.nodes[node].id] for node in nodes])
    values = history.values[rows[:, None], columns]
    read = np.isfinite(values).any(axis=1)
    if (count := int(read.sum())) < LEAST_ROWS:
        raise InputError(
            f"history has only {count} row{'s' * (count != 1)} of readings, and a fit needs at"
            f" least {LEAST_ROWS} (hundreds are better). Log for longer, or give each node a prior"
        )
    return Logbook(nodes, times_s[rows][read], values[read], float(step_s))
