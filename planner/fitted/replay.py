"""Running a plan over known values, through the station that will run it for real."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from planner.fitted.logbook import Logbook
from planner.network import Network
from runtime.draws import Draws
from runtime.fitted.rules import Floats
from runtime.fitted.strategy import FittedStrategy
from runtime.plan import Plan
from runtime.service.schedule import next_slot
from runtime.spec import DAY_S, Question, Schedule
from runtime.station import Station

Flags = NDArray[np.bool_]


class World:
    """`truths[query, node]` is each roster node's value, or NaN where it gives no reading."""

    def __init__(self, network: Network, times_s: Floats, book: Logbook | None, seed: int) -> None:
        self.times_s = times_s
        self.truths = np.full((len(times_s), len(network.nodes)), np.nan)
        if book:
            self.truths[:, book.nodes] = book.values
        stated = {index: node.prior for index, node in enumerate(network.nodes) if node.prior}
        self._stated = {index: column for column, index in enumerate(stated)}
        self._draws = Draws(list(stated.values()), seed)
        for query in range(len(times_s) if stated else 0):
            self.truths[query, list(stated)] = self._draws.run(query)[0]

    def __len__(self) -> int:
        return len(self.times_s)

    @cached_property
    def medians(self) -> Floats:
        medians: Floats = np.nanmedian(self.truths, axis=1, keepdims=True)
        return medians

    def queries_due(self, schedule: Schedule | None) -> Floats:
        """Return how many queries the schedule has allowed for by each row, gaps included."""
        if schedule is None or schedule.between_s:
            return np.arange(1.0, len(self) + 1)
        due: Floats = 1 + (self.times_s - self.times_s[0]) / schedule.every_s
        return due

    def sensor(self, query: int) -> Callable[[int], float | None]:
        row = self.truths[query].tolist()
        sample = self._draws.run(query)[1] if self._stated else float

        def read(node: int) -> float | None:
            if node in self._stated:
                return sample(self._stated[node])
            return row[node] if row[node] == row[node] else None

        return read


def recorded_world(network: Network, book: Logbook, seed: int, most: int | None = None) -> World:
    """Return the last rows in which queries fall and most nodes were read, failing that any."""
    counts = np.isfinite(book.values).sum(axis=1)
    full = counts >= np.isfinite(book.values).any(axis=0).sum() / 2
    due = _in_window(network.schedule, book.times_s)
    enough = min(20, len(book))
    rows = next(np.flatnonzero(r) for r in (due & full, due, counts > 0) if r.sum() >= enough)
    rows = rows[-(most or len(rows)) :]
    times_s = book.times_s[rows]
    return World(
        network, times_s, Logbook(book.nodes, times_s, book.values[rows], book.step_s), seed
    )


def drawn_world(network: Network, queries: int, seed: int) -> World:
    """Return scheduled queries on values drawn from the stated priors."""
    times_s = [0.0]
    for _ in range(queries):
        schedule = network.schedule
        times_s.append(next_slot(schedule, times_s[-1]) if schedule else times_s[-1] + 1)
    return World(network, np.array(times_s[1:]), None, seed)


def _in_window(schedule: Schedule | None, times_s: Floats) -> Flags:
    if not schedule or not schedule.between_s:
        return np.ones(len(times_s), dtype=np.bool_)
    zone, (opens_s, closes_s) = ZoneInfo(schedule.timezone), schedule.between_s
    faces = (datetime.fromtimestamp(at_s, zone) for at_s in times_s.tolist())
    clock_s = np.array([face.hour * 3600 + face.minute * 60 + face.second for face in faces])
    inside: Flags = (clock_s - opens_s) % DAY_S < ((closes_s - opens_s) % DAY_S or DAY_S)
    return inside


@dataclass(frozen=True, eq=False)
class Run:
    """One entry for each query, but `visits` and `energy`, which are each node's means per query.

    `misses` holds, for every node left unread, its error over its interval's half-width.
    """

    chosen: list[list[int]]
    sensing: Floats
    travel: Floats
    alarms: Flags
    doubts: Flags
    visits: Floats
    energy: Floats
    misses: Floats

    @property
    def spent(self) -> float:
        return float((self.sensing + self.travel).mean())


def replay(station: Station, world: World, share: float = 1.0) -> Run:
    """Run the last `share` of the world's queries."""
    plan: Plan = station.plan
    assert isinstance(station.strategy, FittedStrategy)
    known = station.strategy.known
    index = {node.id: at for at, node in enumerate(plan.nodes)}
    visits, energy = np.zeros(len(index)), np.zeros(len(index))
    modelled = np.flatnonzero(~known.stated)
    answers, misses = [], []
    first = max(0, len(world) - max(10, round(share * len(world))))
    for query, at_s in enumerate(world.times_s[first:].tolist(), first):
        sensor = world.sensor(query)
        answer = station.query(
            lambda name: sensor(index[name]),  # noqa: B023 (called before the loop moves on)
            datetime.fromtimestamp(at_s, UTC),
        )
        answers.append(answer)
        for visit in answer.visits:
            visits[index[visit.node]] += 1
            energy[index[visit.node]] += visit.spent.sensing
        unread = world.truths[query].copy()
        unread[list(known.found)] = np.nan
        errors = known.level(known.sign * unread[modelled]) - known.belief.levels[modelled]
        errors /= known.belief.reaches(modelled)
        misses.append(np.abs(errors[~np.isnan(errors)]))
    return Run(
        chosen=[[index[name] for name in answer.chosen] for answer in answers],
        sensing=np.array([answer.spent.sensing for answer in answers]),
        travel=np.array([answer.spent.travel for answer in answers]),
        alarms=np.array([answer.alarm for answer in answers]),
        doubts=np.array([answer.doubt for answer in answers]),
        visits=visits / len(answers),
        energy=energy / len(answers),
        misses=np.concatenate(misses),
    )


def scores(world: World, question: Question, chosen: list[list[int]]) -> tuple[Floats, Floats]:
    """Return each query's mean score of the true top, and of the nodes named.

    A place left empty, or given to a node with no reading, scores the median node.
    """
    truths, top = question.sign * world.truths, question.top
    medians = question.sign * world.medians
    truths = np.where(np.isnan(truths), medians, truths)
    places = np.array([nodes + [-1] * (top - len(nodes)) for nodes in chosen])
    named = np.sort(np.take_along_axis(np.hstack([truths, medians]), places, axis=1), axis=1)
    return np.sort(truths, axis=1)[:, -top:].mean(axis=1), named.mean(axis=1)


def regrets(world: World, question: Question, chosen: list[list[int]]) -> Floats:
    ideal, named = scores(world, question, chosen)
    return np.maximum(ideal - named, 0.0)
