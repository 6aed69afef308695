"""The cells over which values are tabled: rows of energy spent, and columns of level to beat."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from planner.stated.arms import prior_of
from planner.stated.chains import Chain, Floats, Ints
from planner.stated.kernels import locate
from planner.stated.problem import Problem
from runtime.priors import extent
from runtime.purse import with_slack


@dataclass(frozen=True, eq=False)
class Grid:
    rows: Floats
    levels: Floats

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.levels)

    def start(self, level: float) -> Floats:
        """Return the mass of a query that has spent nothing and has `level` to beat."""
        mass = np.zeros(self.shape)
        column, part = locate(self.levels, level)
        mass[0, min(column + 1, len(self.levels) - 1)] = part
        mass[0, column] = 1 - part
        return mass


@dataclass(frozen=True)
class Span:
    """The level to beat matters from `low`, seldom passes `usual`, and never passes `high`."""

    low: float
    usual: float
    high: float

    def lattice(self, step: float) -> Floats:
        """Return multiples of `step` up to `usual`, and a few more out to `high`."""
        first, last = math.floor(self.low / step), math.ceil(self.usual / step)
        beyond = max(1.0, math.ceil(self.high / step) - last)
        tail = last + np.unique(np.ceil(np.geomspace(min(2.0, beyond), beyond, 5)))
        return step * np.concatenate([np.arange(first, last + 1), tail])


def span_of(problem: Problem, nodes: Ints) -> Span:
    """Below `low` the level to beat hardly matters, since the answer will lie above it."""
    top, priors = problem.top, [prior_of(arm) for arm in problem.arms]
    lows, highs = np.array([extent(prior, 3.0) for prior in priors]).T
    likely = np.maximum(lows, problem.means - 3 * problem.sds)
    low = float(np.sort(likely)[-top])
    if len(priors) >= 2 * top + 8:
        low = max(low, float(np.sort(problem.means)[-2 * top - 8]))
    high = max([low + 1e-3, problem.means.max(), *(extent(priors[i], 5.0)[1] for i in nodes)])
    rarely = np.minimum(highs, problem.means + 2.8 * problem.sds)[nodes]
    return Span(low, max(low + (high - low) / 1000, float(rarely.max(initial=low))), float(high))


def reward_levels(problem: Problem, chains: Iterable[Chain], most: int) -> Floats | None:
    """Return every level to beat that can arise, if the priors allow no more than `most`."""
    rewards = [problem.means]
    for chain in chains:
        if chain.width:
            return None
        rewards.append(chain.reward)
    levels = np.unique(np.concatenate(rewards))
    levels = levels[np.diff(levels, prepend=-np.inf) > 1e-12]
    return levels if len(levels) <= most else None


def exact_rows(problem: Problem, chains: Iterable[tuple[int, Chain]], most: int) -> Floats | None:
    """Return every total that visits to these nodes can put on the account, if at most `most`."""
    (sense, travel), capacity = problem.terms.weights, problem.terms.capacity
    rows = np.zeros(1)
    for node, chain in chains if capacity < math.inf else ():
        charges = sense * np.unique(chain.paid[1:]) + travel * problem.costs.tolls[node]
        sums = np.unique(np.append(0.0, charges)[:, None] + rows)
        sums = sums[sums <= with_slack(capacity)]
        rows = sums[np.diff(sums, prepend=-np.inf) > 1e-11 * capacity]
        if len(rows) > most:
            return None
    return rows


def graded_rows(problem: Problem, nodes: Ints, count: int) -> Floats:
    """Return about `count` rows, closest together where the budget runs out."""
    terms, (sense, travel) = problem.terms, problem.terms.weights
    charges = np.append(sense * problem.first_costs[nodes], travel * problem.costs.tolls[nodes])
    unit = float(charges[charges > 0].min(initial=terms.capacity))
    units, spread = math.floor(with_slack(terms.capacity) / unit), np.linspace(0.0, 1.0, count)
    if terms.shared <= terms.capacity and problem.costs.is_route:
        # Travel takes a share that depends on the tour, and sensing may get any amount of the rest.
        return unit * np.unique(np.round(units * spread**2.2))
    if units < 2 * count and np.ptp(charges[charges > 0]):
        return terms.capacity * (1 - spread[::-1] ** 1.3)
    return unit * np.unique(units - np.round(units * spread**1.6))
