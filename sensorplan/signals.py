"""Choosing what emulated sensors read: a log replayed, or draws from the priors."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from firmware_sim.signals import Replay, Signals
from firmware_sim.simulation import query_times
from planner.network import History, Network
from runtime.draws import Draws, Floats
from runtime.errors import InputError
from runtime.plan import Plan
from runtime.service.schedule import next_slot
from runtime.spec import Node
from sensorplan.problems import listed

DEFAULT_RUNS = 1000


@dataclass(frozen=True)
class World:
    """The signals, the time of each query, and where they came from in words."""

    signals: Signals
    times_s: list[float]
    source: str
    notes: tuple[str, ...] = ()


def signals_for(network: Network, seed: int) -> Signals:
    """Draw from the priors if every node states one, and otherwise replay the history."""
    priors = [node.prior for node in network.nodes if node.prior]
    if len(priors) == len(network.nodes):
        return Draws(priors, seed)
    if network.history is None:
        raise InputError("emulated nodes need a prior or a history to take their readings from")
    return Replay(_columns(network.nodes, network.history, seed))


def drawn_world(plan: Plan, runs: int, seed: int) -> World:
    """Draw true values from the plan's own beliefs."""
    times_s = list(islice(query_times(plan), runs))
    priors = [node.prior for node in plan.nodes if node.prior]
    if len(priors) == len(plan.nodes):
        return World(Draws(priors, seed), times_s, "drawn from the priors")
    raise InputError("a plan fitted to history needs --readings, or --network with its history")


def replayed_world(plan: Plan, history: History, runs: int | None, seed: int, source: str) -> World:
    """Query each row that the plan's schedule covers, and that holds a valid reading."""
    ids = set(history.ids)
    if ids.isdisjoint(node.id for node in plan.nodes):
        raise InputError(
            f"no column of the readings is a node of the plan: they start {history.ids[0]!r},"
            f" and the plan's nodes {plan.nodes[0].id!r}"
        )
    values, schedule = _columns(plan.nodes, history, seed), plan.schedule
    low, high = np.array([node.valid or (-np.inf, np.inf) for node in plan.nodes]).T
    truths = np.where((low <= values) & (values <= high), values, np.nan)
    times_s = history.times_s.tolist()
    logged = [node.id in ids for node in plan.nodes]
    usable = np.flatnonzero(~np.isnan(truths[:, logged]).all(axis=1)).tolist()
    due = (
        row
        for row in usable
        if not schedule or next_slot(schedule, times_s[row] - history.step_s) <= times_s[row]
    )
    rows = list(islice(due, runs))
    if not rows:
        cause = "falls within the plan's schedule" if usable else "holds a valid reading"
        raise InputError(f"no row of the readings {cause}")
    absent = [node for node in plan.nodes if node.id not in ids]
    fates = {
        "drawn from its prior": [node.id for node in absent if node.prior],
        "silent": [node.id for node in absent if not node.prior],
    }
    notes = tuple(
        f"the readings lack {listed(names, 5)}; each is {fate}"
        for fate, names in fates.items()
        if names
    )
    return World(Replay(values[rows], truths[rows]), [times_s[row] for row in rows], source, notes)


def _columns(nodes: Sequence[Node], history: History, seed: int) -> Floats:
    """Return a column for each node. One that was never logged follows its prior."""
    column = {name: index for index, name in enumerate(history.ids)}
    values = np.full((len(history.times_s), len(nodes)), np.nan)
    for index, node in enumerate(nodes):
        if node.id in column:
            values[:, index] = history.values[:, column[node.id]]
        elif node.prior:
            draws = Draws([node.prior], seed + index)
            values[:, index] = [draws.run(row)[1](0) for row in range(len(values))]
    return values
