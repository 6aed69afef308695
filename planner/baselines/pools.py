"""The sets of nodes, in tour order, from which a baseline picks the one that suits it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from planner.stated.chains import Floats
from planner.stated.problem import Problem
from runtime.spec import Budget

Pool = tuple[int, ...]
MAX_ROUTE_STOPS = 2500
SHARES = (0.9, 0.75, 0.55, 0.35, 0.15)


@dataclass(frozen=True, eq=False)
class Pools:
    problem: Problem
    budget: Budget

    @cached_property
    def prizes(self) -> Floats:
        """How far each node is expected to exceed the level that the top nodes reach."""
        problem = self.problem
        means, sds = problem.means, np.maximum(problem.sds, 1e-9)
        low, high = float((means - 6 * sds).min()), float((means + 6 * sds).max())
        for _ in range(40):
            level = (low + high) / 2
            crowded = ndtr((means - level) / sds).sum() > problem.top + 1
            low, high = (level, high) if crowded else (low, level)
        z = (means - low) / sds
        excess = sds * (z * ndtr(z) + np.exp(-z * z / 2) / math.sqrt(2 * math.pi))
        if problem.collects:
            excess = (excess + 1e-3 * np.maximum(means, 0)) / (problem.first_costs + 1e-100)
        return np.where(problem.depths > 0, np.maximum(excess, 1e-12), 0.0)

    @cached_property
    def tours(self) -> list[Pool]:
        """The richest tours on the whole travel budget and on shares of it. The first is on all."""
        costs, prizes = self.problem.costs, self.prizes.copy()
        if costs.is_route:
            prizes[np.argsort(-prizes)[MAX_ROUTE_STOPS:]] = 0
        travel, total = (
            math.inf if x is None else x for x in (self.budget.travel, self.budget.total)
        )
        limits = [min(travel, total)]
        if costs.is_route and limits[0] < math.inf:
            limits += [share * limits[0] for share in SHARES]
        aims = [(prizes, limit) for limit in limits]
        if limits[0] < math.inf:
            aims += [(prizes**power, limits[0]) for power in (0.5, 2)]
        return list(dict.fromkeys(tuple(costs.best_tour(*aim, self.problem.seed)) for aim in aims))

    def everyone(self, most: int) -> Pool:
        """Return the most promising nodes, whether or not one tour could take them in."""
        return self.cut(tuple(np.flatnonzero(self.prizes).tolist()), most)

    def cut(self, tour: Pool, size: int) -> Pool:
        """Return the `size` stops that promise most for their cost, in the tour's order."""
        problem, nodes = self.problem, np.array(tour, dtype=np.int64)
        outlay = problem.costs.tolls[nodes] * self.exchange_rate + 2 * problem.first_costs[nodes]
        kept = np.argsort((outlay + 1e-100) / self.prizes[nodes], kind="stable")[:size]
        return tuple(nodes[np.sort(kept) if problem.costs.is_route else kept].tolist())

    def cuts(self, tour: Pool, ratio: float) -> list[Pool]:
        """Return `tour` and its cuts down to one stop, each about `ratio` times the next."""
        steps = 1 + math.ceil(math.log(max(len(tour), 1), ratio))
        sizes = dict.fromkeys(np.geomspace(max(len(tour), 1), 1, steps).round().astype(int))
        return [self.cut(tour, size) for size in sizes]

    @cached_property
    def exchange_rate(self) -> float:
        """The sensing energy that a unit of travel is worth, going by their budgets."""
        sensing, travel, total = self.budget.sensing, self.budget.travel, self.budget.total
        if sensing and travel:
            return sensing / travel
        return 1.0 if total is not None or travel is not None else 0.0
