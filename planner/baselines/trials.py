"""Every method's score at one budget, on the same draws."""

import math
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.baselines.lineup import Lineup, Played, Setting
from planner.baselines.policies import Rule
from planner.baselines.sample import Sample
from planner.baselines.tuning import Tuner, per_query
from planner.network import Network
from planner.planning import plan as make_plan
from planner.stated.arms import prior_of
from planner.stated.chains import Floats, Ints
from planner.stated.paper import paper_problem, refusal
from planner.stated.problem import Problem
from planner.travel import travel_costs
from runtime.draws import BLOCK, Draws
from runtime.plan import Plan
from runtime.spec import Budget
from runtime.station import Station

# Added to the seed. The planner's own simulations use the seed itself.
TEST_DRAWS, PRACTICE_DRAWS = 1 << 40, 1 << 41
MAX_PRACTICE_RUNS = 2048


class Runs(NamedTuple):
    """One method's queries, an entry each, and its `setting` in words.

    `collected` is in the readings' unit, and negated for `lowest`.
    """

    named: Ints
    collected: Floats
    sensing: Floats
    travel: Floats
    alarmed: NDArray[np.bool_]
    setting: str = ""


@dataclass(frozen=True, eq=False)
class Trial:
    """A network and its draws. Budgets are passed separately, so that all share the draws."""

    network: Network
    seed: int
    runs: int

    def truths(self) -> Floats:
        """Return `[run, node]`: the true values, negated for `lowest`."""
        problem, test, _ = self._prepared
        return test.truths * problem.scale.scale + problem.scale.origin

    @cached_property
    def extremes(self) -> dict[str, Runs]:
        """The two methods that heed no budget."""
        problem, test, _ = self._prepared
        costs, lineup = problem.costs, Lineup(problem)
        tour = costs.best_tour(np.ones(len(problem.arms)), math.inf, self.seed)
        nothing = lineup.play(Setting(Rule.SWEEPS, Budget()), test)
        once = lineup.play(Setting(Rule.ONCE, Budget(), tuple(tour)), test, travels=False)
        once = once._replace(travel=once.travel + costs.length(tour))
        return {"no query": _runs(problem, nothing), "poll everything": _runs(problem, once)}

    def baselines(self, budget: Budget) -> dict[str, Runs]:
        problem, test, practice = self._prepared
        problem = replace(problem, network=replace(self.network, budget=per_query(budget)))
        lineup = Lineup(problem)
        return {
            name: _runs(problem, lineup.play(setting, test), _in_words(setting))
            for name, setting in Tuner(lineup, budget, practice).settings()
        }

    def plans(self, budget: Budget) -> dict[str, Runs]:
        network = replace(self.network, budget=budget)
        methods = ("best",) if refusal(network) else ("paper", "best")
        return {method: self._follow(make_plan(network, method, self.seed)) for method in methods}

    @cached_property
    def _prepared(self) -> tuple[Problem, Sample, Sample]:
        """Levels count from where the paper's rewards do, as its ratio index needs."""
        problem = paper_problem(self.network, travel_costs(self.network), self.seed)
        test = Sample(problem, self.seed + TEST_DRAWS, self.runs)
        practice_runs = min(max(BLOCK, self.runs // 4), MAX_PRACTICE_RUNS)
        return problem, test, Sample(problem, self.seed + PRACTICE_DRAWS, practice_runs)

    def _follow(self, plan: Plan) -> Runs:
        """Run the queries through the executor."""
        station, index = Station(plan), {node.id: k for k, node in enumerate(plan.nodes)}
        draws = Draws([prior_of(node) for node in self.network.nodes], self.seed + TEST_DRAWS)
        named, totals = np.zeros((self.runs, plan.question.top), np.int64), np.zeros((self.runs, 4))
        for run in range(self.runs):
            read = draws.run(run)[1]
            at = datetime(2000, 1, 1, tzinfo=UTC) + run * timedelta(seconds=1)
            answer = station.query(lambda name: read(index[name]), at)  # noqa: B023
            named[run] = [index[name] for name in answer.chosen]
            totals[run] = answer.collected, answer.spent.sensing, answer.spent.travel, answer.alarm
        collected, sensing, travel, alarms = totals.T
        collected = plan.question.sign * collected
        return Runs(named, collected, sensing, travel, alarms > 0, _nodes(len(plan.tour)))


def _runs(problem: Problem, played: Played, setting: str = "") -> Runs:
    scale, alarm = problem.scale, problem.network.question.alarm
    alarmed = played.highest > (math.inf if alarm is None else scale.level(alarm) + 1e-7)
    collected = played.collected * scale.scale
    return Runs(played.named, collected, played.sensing, played.travel, alarmed, setting)


def _nodes(count: int) -> str:
    return f"{count:,} node{'s' * (count != 1)}"


def _in_words(setting: Setting) -> str:
    words = [_nodes(len(setting.pool))]
    if setting.rounds > 1:
        words.append(f"{setting.rounds} rounds keeping 1 in {1 / setting.keep:.0f}")
    if setting.rule == Rule.SWEEPS and setting.rounds == 1:
        words.append("one round")
    if setting.batch > 1:
        words.append(f"{setting.batch} readings at a time")
    if setting.horizon > setting.batch:
        words.append(f"looks {setting.horizon} readings ahead")
    if setting.fare_weight:
        words.append(f"travel weighted {setting.fare_weight:.2g}" + " and paced" * setting.paced)
    if setting.boldness:
        words.append(f"{setting.boldness:g} sd above the estimate")
    if setting.price:
        words.append("stops at a price")
    return ", ".join(words)
