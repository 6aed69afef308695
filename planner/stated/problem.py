"""A network restated for planning: arms, travel costs, and the budget that the rules will watch."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from planner.network import Network
from planner.stated.arms import Scale, prior_of, scale_for
from planner.stated.chains import Floats, Ints, learning_depth
from planner.travel import Costs
from runtime.plan import Plan
from runtime.priors import States
from runtime.purse import with_slack
from runtime.spec import Budget, Node

Account = Literal["sensing", "travel", "total"]


@dataclass(frozen=True)
class Terms:
    """Rules see one running `account`, capped at `capacity`. Other hard budgets hold beforehand.

    The tour is no longer than `tour_limit`. Where `shared` is finite, each stop's sensing ceiling
    is that total less the travel up to it. `loose` marks a second budget that the executor alone
    enforces, so that the forecast must be simulated.
    """

    account: Account
    capacity: float
    tour_limit: float
    shared: float = math.inf
    loose: bool = False

    @property
    def weights(self) -> tuple[float, float]:
        """How much a unit of sensing, and of a call's toll, adds to the account."""
        return float(self.account != "travel"), float(self.account != "sensing")


@dataclass(frozen=True, eq=False)
class Problem:
    """`effort` scales the work of a forecast that must be simulated.

    A rationed plan would spend over `budget.average`, and gets only what earlier queries saved.
    """

    network: Network
    costs: Costs
    scale: Scale
    seed: int
    effort: float = 1.0
    is_rationed: bool = False

    @property
    def top(self) -> int:
        return self.network.question.top

    @property
    def collects(self) -> bool:
        return self.network.question.objective == "collect"

    @cached_property
    def arms(self) -> list[Node]:
        return [self.scale.arm(node) for node in self.network.nodes]

    @cached_property
    def means(self) -> Floats:
        return np.array([prior_of(arm).mean for arm in self.arms])

    @cached_property
    def sds(self) -> Floats:
        return np.array([prior_of(arm).sd for arm in self.arms])

    @cached_property
    def first_costs(self) -> Floats:
        return np.array([first_cost(arm) for arm in self.arms])

    @cached_property
    def depths(self) -> Ints:
        """The most readings of each node that a query could pay for; 0 if it cannot get there."""
        sensing, travel, total = map(with_slack, hard_budgets(self.network.budget))
        depths = []
        for arm, solo in zip(self.arms, self.costs.solo.tolist(), strict=True):
            energy = min(sensing, total - solo) if solo <= travel and solo < math.inf else -1.0
            if isinstance(arm.prior, States):
                depths.append(max((s.count for s in arm.steps() if s.paid <= energy), default=0))
            else:
                depths.append(arm.readings_within(energy))
        return np.array(depths)

    @cached_property
    def terms(self) -> Terms:
        sensing, travel, total = (
            math.inf if limit is None else limit for limit in hard_budgets(self.network.budget)
        )
        within = self.depths > 0
        tolls = self.costs.tolls[within]
        if not self.costs.is_route and not tolls.any():
            return Terms("sensing", min(sensing, total), travel)
        by_sensing = Terms("sensing", min(sensing, total), min(travel, total), total)
        if self.costs.is_route:
            return by_sensing
        if total < math.inf and total < sensing + travel:
            # Two readings a visit is about the least that pays, so this is the most travel.
            reading = max(2 * float(np.median(self.first_costs[within])), 1e-300)
            if sensing * (1 + float(np.median(tolls)) / reading) <= total:
                return by_sensing
            limit = travel if travel < total else math.inf
            return Terms("total", total, limit, loose=sensing < total)
        calls = np.count_nonzero(np.cumsum(np.sort(tolls)) <= with_slack(travel))
        if travel < math.inf and calls * self._dearest_visit() <= sensing:
            return Terms("travel", travel, math.inf)
        return Terms("sensing", sensing, travel)

    def fallback(self, tour: list[int]) -> float:
        """Return the level to beat before any visit: the `top`-th best prior mean off the tour."""
        others = np.delete(self.means, tour)
        if len(others) < self.top:
            return -math.inf
        return float(np.partition(others, -self.top)[-self.top])

    def best_of(self, *plans: Plan) -> Plan:
        return max(plans, key=lambda plan: self.scale.sign * plan.expected)

    def _dearest_visit(self) -> float:
        return max(
            max(step.paid for step in arm.steps())
            if isinstance(arm.prior, States)
            else arm.cost_of(
                arm.max_readings if self.collects else learning_depth(arm, arm.max_readings)
            )
            for arm in self.arms
        )


def restate(network: Network, costs: Costs, seed: int, origin: float | None = None) -> Problem:
    """`collect` sums readings, so its levels must count from zero."""
    origin = 0.0 if network.question.objective == "collect" else origin
    return Problem(network, costs, scale_for(network.nodes, network.question.sign, origin), seed)


def hard_budgets(budget: Budget) -> tuple[float | None, float | None, float | None]:
    return budget.sensing, budget.travel, budget.total


def first_cost(arm: Node) -> float:
    return arm.steps()[0].due if isinstance(arm.prior, States) else float(arm.cost[0])
