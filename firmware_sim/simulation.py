"""Whole queries through the real executor, frames and node program, judged by the meters."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import numpy as np

from firmware_sim.bench import Bench, Run
from firmware_sim.emulation import Emulation
from firmware_sim.signals import Signals
from runtime.draws import Floats
from runtime.plan import Plan
from runtime.service.schedule import next_slot, queries_per_day
from runtime.spec import DAY_S, Budget

if TYPE_CHECKING:
    from firmware_sim.mesh import Layout

START_S = datetime(2030, 1, 1, tzinfo=UTC).timestamp()
_UNSCHEDULED_GAP_S = 60.0
_ROUNDING = 1 + 1e-9


@dataclass(frozen=True)
class Simulation:
    """Means for a query, but for the counts `overruns`, `degraded`, `no_data` and `alarms`.

    `spent` is metered and `accounted` is the station's own figure, of which `presumed` is for lost
    replies. `exact` is the share of queries that named the true top. `upkeep` is the energy of
    lining up sleeping nodes, or of installing and auditing a relay. `lifetime_days` is when the
    battery of `first_flat` runs out at the metered rate of use; `flat` lists those that did so
    during the simulation. Under `collect`, regret is the sum's gap to the forecast's ideal.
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


def simulate(
    plan: Plan,
    signals: Signals,
    times_s: Iterable[float],
    emulation: Emulation | None = None,
    seed: int = 0,
    watch: Callable[[Run], None] | None = None,
    layout: "Layout | None" = None,
) -> Simulation:
    """Run a query at each of `times_s`, of which there is at least one. `watch` sees each."""
    bench = Bench(plan, signals, emulation, seed, layout)
    rows, statuses = [], {"ok": 0, "degraded": 0, "no_data": 0}
    for at_s in times_s:
        run = bench.query(at_s)
        answer = run.outcome.answer
        statuses[answer.status] += 1
        rows.append(
            (
                *(run.regret, run.sensing, run.travel, answer.spent.total, answer.spent.presumed),
                *(answer.collected, answer.alarm, run.outcome.duration_s, run.budgeted),
            )
        )
        if watch:
            watch(run)
    regret, sensing, travel, accounted, presumed, *others = np.array(rows).T
    collected, alarm, duration, budgeted = others
    if plan.question.objective == "collect" and plan.forecast.ideal is not None:
        regret = plan.question.sign * (plan.forecast.ideal - collected)
    first_flat, lifetime_days = _first_flat(bench, len(rows))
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
        overruns=count_overruns(plan.budget, plan.overdraft, sensing, budgeted),
        degraded=statuses["degraded"],
        no_data=statuses["no_data"],
        alarms=int(alarm.sum()),
        collected=float(collected.mean()),
        duration_s=float(duration.mean()),
        longest_s=float(duration.max()),
        upkeep=bench.upkeep / len(rows),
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


def _first_flat(bench: Bench, runs: int) -> tuple[str | None, float | None]:
    """Carry the metered use forward, at the schedule's pace: a replayed log may have fewer rows."""
    schedule = bench.plan.schedule
    span_s = bench.link.now() + (schedule.every_s if schedule else 0.0)
    bench.fleet.advance(span_s)
    if schedule is None:
        return None, None
    lives = []
    for board in bench.fleet.boards.values():
        meter, node = board.meter, board.node
        drain = meter.idled * DAY_S / span_s - node.recharge
        drain += (meter.used - meter.idled) / runs * queries_per_day(schedule)
        if meter.flat_s is not None:
            lives.append((meter.flat_s / DAY_S, node.id))
        if node.battery is not None and drain > 0:
            lives.append((node.battery / drain, node.id))
    days, name = min(lives, default=(None, None))
    return name, days
