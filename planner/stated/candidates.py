"""Tours worth valuing properly: orienteering on what each node would add to the rest."""

import math
from dataclasses import dataclass

import numpy as np

from planner.stated.bounds import Relaxation
from planner.stated.chains import Floats, Ints
from planner.stated.extremes import contributions, exceedance, fewer_than
from planner.stated.problem import Problem
from planner.stated.surplus import surplus

SMALL = 7
# A fixed order visits more nodes than an adaptive policy would, so prizes use a lower price.
DISCOUNT = 0.4
NEGLIGIBLE = 5e-4


@dataclass(frozen=True, eq=False)
class Prospects:
    """By `[node, λ]`: what a node offers unread, and what a visit to it adds."""

    problem: Problem
    levels: Floats
    unread: Floats
    added: Floats

    def against(self, tour: list[int]) -> Floats:
        """Return each node's prize, given that the nodes of `tour` are visited."""
        field = self.unread.copy()
        field[tour] += self.added[tour]
        return contributions(self.added, field, self.levels, self.problem.top)

    def indices(self) -> Floats:
        """Return the highest λ at which each node is worth a visit: its ratio index."""
        worthwhile = self.added > 1e-9
        last = len(self.levels) - 1 - worthwhile[:, ::-1].argmax(axis=1)
        return np.asarray(self.levels[last] + 1e-3 * self.added[np.arange(len(last)), last])


def select_prospects(problem: Problem, levels: Floats, sense: float, travel: float) -> Prospects:
    unread = np.maximum(0.0, problem.means[:, None] - levels)
    ramps = surplus(problem, levels, DISCOUNT * sense, DISCOUNT * travel, proven=False)
    return Prospects(problem, levels, unread, ramps - unread)


def first_prizes(prospects: Prospects, relaxation: Relaxation) -> list[Floats]:
    """Return prizes against the best that free travel would find, then against lower levels."""
    problem, levels = prospects.problem, prospects.levels
    prizes = [contributions(prospects.added, relaxation.ramps, levels, problem.top)]
    if problem.terms.tour_limit < math.inf or problem.costs.is_route:
        below = fewer_than(exceedance(relaxation.ramps, levels), problem.top).sum(axis=0)
        usual = levels[min(len(below) - 1, int(np.searchsorted(below, 0.5)))]
        for level in (usual - 0.5, usual - 1.2):
            prizes.append(prospects.added[:, min(len(levels) - 1, np.searchsorted(levels, level))])
    return prizes


def collect_prizes(problem: Problem) -> list[Floats]:
    """Return what each node might earn above some rates, if its true value were known."""
    readings = problem.depths
    energy = np.array(
        [arm.cost_of(n) for arm, n in zip(problem.arms, readings.tolist(), strict=True)]
    )
    rates = readings * problem.means / np.maximum(energy, 1e-9)
    order = np.argsort(-rates)
    marginal = min(
        len(order) - 1, int(np.searchsorted(np.cumsum(energy[order]), pressure(problem)))
    )
    going = max(0.0, rates[order[marginal]]) if energy.sum() > pressure(problem) else 0.0
    prizes = []
    for share in (1.0, 0.9, 0.5, 0.0):
        ahead, spread = (
            readings * problem.means - share * going * energy,
            0.6 * readings * problem.sds,
        )
        softened = spread * np.logaddexp(0.0, np.clip(ahead / np.maximum(spread, 1e-9), -50, 0))
        prizes.append(np.maximum(ahead, 0.0) + softened + 1e-9 * (ahead >= 0) * readings)
    return prizes


def tours_for(problem: Problem, prizes: Floats, limits: list[float]) -> list[list[int]]:
    """Return the richest tour within each limit, less the stops that could never be paid for."""
    prizes, tours = np.where(problem.depths > 0, prizes, 0.0), []
    if not problem.costs.is_route and limits == [math.inf]:
        return [_trimmed(problem, np.argsort(-prizes, kind="stable").tolist(), prizes)]
    for limit in limits:
        offered = prizes
        if limit == math.inf:
            offered = np.zeros(len(prizes))
            kept = _trimmed(problem, list(range(len(prizes))), prizes)
            offered[kept] = prizes[kept]
        tours.append(
            _trimmed(problem, problem.costs.best_tour(offered, limit, problem.seed), prizes)
        )
    return tours


def tour_limits(problem: Problem) -> list[float]:
    """Where travel and sensing draw on one budget, return a range of shares for travel."""
    limit, budget = problem.terms.tour_limit, problem.network.budget
    if not problem.costs.is_route or (budget.total is None and budget.average is None):
        return [limit]
    shared = min(x for x in (budget.total, budget.average) if x is not None)
    shares = (0.2, 0.4, 0.6, 0.75, 0.9, 1.0 if budget.average is None else 1.6)
    return sorted({min(limit, share * shared) for share in shares})


def pool_of(problem: Problem, tours: list[list[int]], prizes: Floats) -> Ints:
    """Return the nodes that the search for an order may use."""
    reachable = np.flatnonzero(problem.depths)
    if len(reachable) <= SMALL:
        return reachable
    size = 10 + 2 * min(100, max(map(len, tours)))
    richest = reachable[np.argsort(-prizes[reachable], kind="stable")[:size]]
    return np.union1d(richest[prizes[richest] > 0], [n for tour in tours for n in tour]).astype(int)


def pressure(problem: Problem) -> float:
    """Return the budget that limits a typical query."""
    average = problem.network.budget.average
    return min(problem.terms.capacity, math.inf if average is None else average)


def _trimmed(problem: Problem, tour: list[int], prizes: Floats) -> list[int]:
    """Keep the richest stops, up to more than a query could visit, and drop a negligible tail."""
    nodes = np.array(tour, dtype=int)
    nodes = nodes[np.argsort(-prizes[nodes], kind="stable")]
    sense, travel = problem.terms.weights
    visits = sense * problem.first_costs[nodes] + travel * problem.costs.tolls[nodes]
    room = problem.terms.capacity
    if (average := problem.network.budget.average) is not None:
        room = min(room, 3 * average)
    paid = problem.top + 3 + int(np.searchsorted(np.cumsum(visits), room, side="right"))
    tail = np.cumsum(prizes[nodes][::-1])[::-1]
    kept = set(nodes[:paid][(tail > NEGLIGIBLE * prizes[nodes].sum())[:paid]].tolist())
    return [node for node in tour if node in kept]
