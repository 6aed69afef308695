"""Plan on the earlier part of a history, and query the later part beside the simple rules."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from planner.fitted.drafting import Drafter
from planner.fitted.logbook import LEAST_ROWS, logbook
from planner.fitted.planning import ORDER_ROWS, plan_fitted
from planner.fitted.replay import Run, World, recorded_world, regrets, replay
from planner.fitted.rivals import SimpleRules
from planner.lifetime import FirstDeath, draws, first_death, senders
from planner.network import Network
from planner.progress import report
from planner.travel import travel_costs
from runtime.errors import InputError
from runtime.spec import Budget
from runtime.station import Station

MULTIPLES = (0.5, 1.0, 2.0)
# The test is this many node-queries long, within the limits below.
TEST_CELLS = 50_000
TEST_QUERIES = (200, 5000)
# Alarms are rare and batteries drain slowly, so those tests are this many times longer.
LONGER = 4
# The simple rules' budget rises by this factor at a time, until they match the plan.
LADDER = 2 ** (1 / 3)
MOST_RUNGS = 20


@dataclass(frozen=True)
class Score:
    """Means per query, but for the counts of queries, which are None without an alarm.

    `unwarned` counts the misses on which the answer did not even report doubt. `coverage` is the
    share of unread nodes whose 90% interval held the truth.
    """

    spent: float
    regret: float
    worst_regret: float
    missed_alarms: int | None
    unwarned: int | None
    false_alarms: int | None
    coverage: float | None
    first_death: FirstDeath | None


@dataclass(frozen=True)
class Row:
    """`saving` is the energy that the better simple rule needs for the plan's regret, over ours."""

    multiple: float
    budget: Budget
    plan: Score
    shortlist: Score
    last_winners: Score
    saving: float | None


@dataclass(frozen=True)
class Backtest:
    fitted_rows: int
    queries: int
    start_s: float
    end_s: float
    alarm_queries: int | None
    polling: Score
    rows: tuple[Row, ...]


def backtest(network: Network, multiples: Sequence[float] = MULTIPLES, seed: int = 0) -> Backtest:
    """Try these multiples of the budget. Twice the budget also means half the lifetime."""
    earlier, world = _split(network, seed)
    book, costs = logbook(earlier), travel_costs(network)
    assert book is not None
    past = recorded_world(earlier, book, seed, ORDER_ROWS)
    judge = _Judge(network, world)
    rules = SimpleRules(network, costs, Drafter(earlier, costs, past, seed).order, world)
    ladder = _Ladder(network, rules, judge)
    rows = []
    for done, multiple in enumerate(multiples):
        report("Replaying the later rows", done, len(multiples))
        scaled = replace(earlier, budget=_scaled(network.budget, multiple))
        try:
            plan = plan_fitted(scaled, seed)
        except InputError:
            if multiple == 1:
                raise
            continue
        ours = judge.score(replay(Station(plan), world))
        needed = None if network.budget.lifetime_s else ladder.energy_for(ours.regret, multiple)
        saving = needed / ours.spent if needed and ours.spent else None
        # A plan may end a little in debt to its average. The simple rules then get as much.
        average = max(scaled.budget.average or 0.0, ours.spent)
        even = scaled.budget.average and structs.replace(scaled.budget, average=average)
        rows.append(Row(multiple, scaled.budget, ours, *ladder.at(even or scaled.budget), saving))
    crossings = None if judge.crossed is None else int(judge.crossed.sum())
    start_s, end_s = world.times_s[[0, -1]].tolist()
    return Backtest(len(book), len(world), start_s, end_s, crossings, ladder.polling, tuple(rows))


def _split(network: Network, seed: int) -> tuple[Network, World]:
    book, history = logbook(network), network.history
    assert book is not None
    assert history is not None
    if len(book) < 4 * LEAST_ROWS:
        raise InputError(
            f"a backtest needs {4 * LEAST_ROWS} rows of history at the very least, and there are"
            f" {len(book)}. Log for longer"
        )
    later = book.rows(slice(len(book) // 2, None))
    if network.budget.lifetime_s is not None:
        end = np.searchsorted(later.times_s, later.times_s[0] + network.budget.lifetime_s)
        later = later.rows(slice(int(end)))
    slow = network.budget.lifetime_s is not None or network.question.alarm is not None
    most = int(np.clip(TEST_CELLS * (LONGER if slow else 1) // len(network.nodes), *TEST_QUERIES))
    world = recorded_world(network, later, seed, most)
    before = history.times_s < world.times_s[0]
    history = replace(history, times_s=history.times_s[before], values=history.values[before])
    return replace(network, history=history), world


def _scaled(budget: Budget, multiple: float) -> Budget:
    limits = budget.sensing, budget.travel, budget.total, budget.average
    sensing, travel, total, average = (limit and limit * multiple for limit in limits)
    return Budget(
        sensing, travel, total, average, budget.lifetime_s and budget.lifetime_s / multiple
    )


class _Judge:
    def __init__(self, network: Network, world: World) -> None:
        self._network = network
        self._world = world
        self._calls = senders(network)
        sign, alarm = network.question.sign, network.question.alarm
        best = np.nanmax(sign * world.truths, axis=1)
        self.crossed = None if alarm is None else best > sign * alarm

    def score(self, run: Run) -> Score:
        network, crossed = self._network, self.crossed
        losses = regrets(self._world, network.question, run.chosen)
        missed = unwarned = false = None
        if crossed is not None:
            missed, false = int((crossed & ~run.alarms).sum()), int((run.alarms & ~crossed).sum())
            unwarned = int((crossed & ~run.alarms & ~run.doubts).sum())
        coverage = float((run.misses <= 1).mean()) if len(run.misses) else None
        death = None
        if network.schedule and any(node.battery is not None for node in network.nodes):
            filled = len(self._world) / self._world.queries_due(network.schedule)[-1]
            death = first_death(network, filled * draws(self._calls, run.visits, run.energy))
        regret, worst = float(losses.mean()), float(losses.max())
        return Score(run.spent, regret, worst, missed, unwarned, false, coverage, death)


class _Ladder:
    """The simple rules at their best settings, for any budget."""

    def __init__(self, network: Network, rules: SimpleRules, judge: _Judge) -> None:
        self._network = network
        self._rules = rules
        self._judge = judge
        self._known: dict[Budget, tuple[Score, Score]] = {}
        self.polling = judge.score(rules.polling())

    def at(self, budget: Budget) -> tuple[Score, Score]:
        if budget not in self._known:
            network = replace(self._network, budget=budget)
            shortlist, winners = (
                min(map(self._judge.score, runs), key=lambda s: (s.missed_alarms or 0, s.regret))
                for runs in (self._rules.shortlists(network), self._rules.last_winners(network))
            )
            self._known[budget] = shortlist, winners
        return self._known[budget]

    def energy_for(self, regret: float, multiple: float) -> float | None:
        """Interpolate the energy at which the better rule gets down to `regret`."""
        rung = start = round(math.log(multiple, LADDER))
        while (enough := self._best(rung)).regret > regret:
            if enough.spent >= self.polling.spent or rung == start + MOST_RUNGS:
                return None
            rung += 1
        while (short := self._best(rung - 1)).regret <= regret:
            rung, enough = rung - 1, short
            if rung == start - MOST_RUNGS:
                return enough.spent
        share = (short.regret - regret) / (short.regret - enough.regret)
        return short.spent + share * (enough.spent - short.spent)

    def _best(self, rung: int) -> Score:
        scores = self.at(_scaled(self._network.budget, LADDER**rung))
        return min(scores, key=lambda score: score.regret)
