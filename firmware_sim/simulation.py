"""Whole queries through the real executor, frames and node program, judged by the meters."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from firmware_sim.emulation import Emulation
from firmware_sim.fleet import Fleet
from firmware_sim.link import EmulatedLink
from firmware_sim.signals import Signals
from runtime.draws import Floats
from runtime.driver import Driver, Outcome, Patience
from runtime.keys import Keys
from runtime.legs import START, Legs
from runtime.plan import Plan
from runtime.service.schedule import next_slot
from runtime.spec import DAY_S, Budget, Question
from runtime.station import Station

START_S = datetime(2030, 1, 1, tzinfo=UTC).timestamp()
_UNSCHEDULED_GAP_S = 60.0
_ROUNDING = 1 + 1e-9


@dataclass(frozen=True, slots=True)
class Run:
    """One query. `sensing` and `travel` come from the emulator's meters, not from the answer."""

    outcome: Outcome
    regret: float
    sensing: float
    travel: float


@dataclass(frozen=True)
class Simulation:
    """Means for a query, but for the counts `overruns`, `degraded`, `no_data` and `alarms`.

    `spent` is metered and `accounted` is the station's own figure, of which `presumed` is for lost
    replies. `exact` is the share of queries that named the true top. `upkeep` is the energy of
    lining up sleeping nodes. `lifetime_days` is when the battery of `first_flat` runs out at the
    metered rate of use; `flat` lists those that did so during the simulation.
    """

    runs: int
    regret: float
    regret_error: float
    worst_regret: float
    exact: float
    spent: float
    sensing: float
    travel: float
    accounted: float
    presumed: float
    forecast_spent: float
    forecast_regret: float | None
    overruns: int
    degraded: int
    no_data: int
    alarms: int
    collected: float
    duration_s: float
    longest_s: float
    upkeep: float
    first_flat: str | None
    lifetime_days: float | None
    flat: tuple[str, ...]


def query_times(plan: Plan, start_s: float = START_S) -> Iterator[float]:
    """Yield the schedule's times. Without one, queries come a minute or a window apart."""
    periods = [node.listen.every_s for node in plan.nodes if node.listen]
    gap_s = max(periods, default=_UNSCHEDULED_GAP_S)
    at_s = start_s
    while True:
        at_s = next_slot(plan.schedule, at_s) if plan.schedule else (at_s // gap_s + 1) * gap_s
        yield at_s


def regret_of(question: Question, truths: Floats, chosen: list[int]) -> float:
    """Return the gap between the true top and those named. A blank counts as the median node."""
    scores = question.sign * truths
    if question.top == 1 and chosen:
        best, named = np.fmax.reduce(scores).item(), scores.item(chosen[0])
        if not math.isnan(named):
            return float(best - named)
    known = np.sort(scores[~np.isnan(scores)])
    top, median = min(question.top, len(known)), float(np.median(known))
    picks = [median if math.isnan(x) else x for x in scores[chosen].tolist()]
    picks = sorted(picks + [median] * (question.top - len(picks)))[-top:]
    return max(0.0, (math.fsum(known[-top:]) - math.fsum(picks)) / top)


class Bench:
    """A station and its emulated nodes, on a virtual clock."""

    def __init__(
        self, plan: Plan, signals: Signals, emulation: Emulation | None = None, seed: int = 0
    ) -> None:
        keys, emulation = Keys.generate(), emulation or Emulation()
        self.plan = plan
        self.fleet = Fleet(plan.nodes, keys, signals, emulation, seed, now_s=0.0)
        self.link = EmulatedLink(self.fleet)
        round_trip_s = 2 * (emulation.delay_s + emulation.jitter_s)
        patience = Patience(reply_s=max(Patience.reply_s, 1.1 * round_trip_s))
        self.driver = Driver(Station(plan), keys, self.link, patience=patience)
        self._legs = Legs(plan)
        self._index = {node.id: index for index, node in enumerate(plan.nodes)}
        self._readouts: dict[str, tuple[float, int]] = {}
        self._sleeps = any(node.listen for node in plan.nodes)
        self._start_s: float | None = None
        self._runs = 0

    def query(self, at_s: float) -> Run:
        """Run the next query at a Unix time, or as soon after as the last one has ended."""
        link, fleet = self.link, self.fleet
        if self._start_s is None:
            self._start_s = at_s
        if self._sleeps:
            self.driver.tend(at_s - self._start_s - link.now(), self._now())
        link.wait_until(at_s - self._start_s)
        fleet.begin(self._runs)
        self._runs += 1
        outcome = self.driver.query(self._now())
        while fleet.next_s < math.inf:
            link.wait_until(fleet.next_s)
        chosen = [self._index[name] for name in outcome.answer.chosen]
        return Run(outcome, regret_of(self.plan.question, fleet.truths, chosen), *self._metered())

    def _now(self) -> datetime:
        assert self._start_s is not None
        return datetime.fromtimestamp(self._start_s + self.link.now(), UTC)

    def _metered(self) -> tuple[float, float]:
        sensing = travel = 0.0
        here, is_route = START, self.plan.travel.is_route
        for name in self.fleet.trail:
            meter, index = self.fleet.meters[name], self._index[name]
            sensed, calls = self._readouts.get(name, (0.0, 0))
            self._readouts[name] = meter.sensing, meter.calls
            sensing += meter.sensing - sensed
            if is_route:
                travel += self._legs.reach(here, index)
            else:
                travel += (meter.calls - calls) * self.plan.nodes[index].wake
            here = index
        return sensing, travel + self._legs.home(here)


def simulate(
    plan: Plan,
    signals: Signals,
    times_s: Iterable[float],
    emulation: Emulation | None = None,
    seed: int = 0,
    watch: Callable[[Run], None] | None = None,
) -> Simulation:
    """Run a query at each of `times_s`, of which there is at least one. `watch` sees each."""
    bench = Bench(plan, signals, emulation, seed)
    rows, statuses = [], {"ok": 0, "degraded": 0, "no_data": 0}
    for at_s in times_s:
        run = bench.query(at_s)
        answer = run.outcome.answer
        statuses[answer.status] += 1
        rows.append(
            (
                *(run.regret, run.sensing, run.travel, answer.spent.total, answer.spent.presumed),
                *(answer.collected, answer.alarm, run.outcome.duration_s),
            )
        )
        if watch:
            watch(run)
    regret, sensing, travel, accounted, presumed, collected, alarm, duration = np.array(rows).T
    first_flat, lifetime_days = _first_flat(bench)
    boards = bench.fleet.boards.values()
    return Simulation(
        runs=len(rows),
        regret=float(regret.mean()),
        regret_error=float(regret.std() / math.sqrt(len(rows))),
        worst_regret=float(regret.max()),
        exact=float((regret == 0).mean()),
        spent=float((sensing + travel).mean()),
        sensing=float(sensing.mean()),
        travel=float(travel.mean()),
        accounted=float(accounted.mean()),
        presumed=float(presumed.mean()),
        forecast_spent=plan.forecast.spent,
        forecast_regret=plan.forecast.regret,
        overruns=count_overruns(plan.budget, plan.overdraft, sensing, travel),
        degraded=statuses["degraded"],
        no_data=statuses["no_data"],
        alarms=int(alarm.sum()),
        collected=float(collected.mean()),
        duration_s=float(duration.mean()),
        longest_s=float(duration.max()),
        upkeep=sum(board.meter.upkeep * board.node.wake for board in boards) / len(rows),
        first_flat=first_flat,
        lifetime_days=lifetime_days,
        flat=tuple(board.node.id for board in boards if board.meter.flat_s is not None),
    )


def count_overruns(budget: Budget, overdraft: float, sensing: Floats, travel: Floats) -> int:
    """Count the queries that passed a hard budget, or ran too far ahead of the average."""
    total, over = sensing + travel, np.zeros(len(sensing), dtype=bool)
    for spent, limit in ((sensing, budget.sensing), (travel, budget.travel), (total, budget.total)):
        if limit is not None:
            over |= spent > limit * _ROUNDING
    if budget.average is not None:
        allowed = budget.average * np.arange(1, len(total) + 1) + overdraft
        over |= np.cumsum(total) > allowed * _ROUNDING
    return int(over.sum())


def _first_flat(bench: Bench) -> tuple[str | None, float | None]:
    """Carry the metered use forward. That needs a schedule, to say how often queries come."""
    schedule = bench.plan.schedule
    span_s = bench.link.now() + (schedule.every_s if schedule else 0.0)
    bench.fleet.advance(span_s)
    lives = []
    for board in bench.fleet.boards.values() if schedule else ():
        meter, node = board.meter, board.node
        drain = meter.used / span_s - node.recharge / DAY_S
        if meter.flat_s is not None:
            lives.append((meter.flat_s / DAY_S, node.id))
        elif node.battery is not None and drain > 0:
            lives.append((node.battery / drain / DAY_S, node.id))
    days, name = min(lives, default=(None, None))
    return name, days
