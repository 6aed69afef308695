"""Rules for the top K, where each node's is the best reply to what the others will show.

A visit that ends at the estimate R adds `(R − T)⁺` to the top K's sum, where T is the K-th best
of the *other* nodes when the query is over. A rule sees only t, the K-th best so far. Taking the
nodes' final estimates as independent gives the law of T and of the next t, given t. Those laws and
the rules depend on each other, so they are worked out in turn for a few rounds.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.special import binom, gammainc

from planner.stated.chains import Floats
from planner.stated.extremes import exceedance, fewer_than, joined, mean_of_top
from planner.stated.ordering import Orders, Trace
from planner.stated.passes import Model, Onward, Stage

ROUNDS = 3
# A larger top is scaled down to this many places, each node counting as a fraction of one.
PLACES = 24


class Rivals(NamedTuple):
    """For one stop, by the column of t: `gain[t, R]` on the grid, and `moves[t, next t]`."""

    gain: Floats
    moves: Floats


@dataclass(frozen=True, eq=False)
class Contest(Model):
    """Values are sums of what each stop adds, and t moves whatever the stop's own rule finds."""

    rivals: dict[int, Rivals] = field(default_factory=dict)

    def end(self) -> Onward:
        return Onward(np.zeros(self.grid.shape), np.zeros(self.grid.shape))

    def stopping_values(self, stage: Stage, value: Floats, states: int | None = None) -> Floats:
        gain, moves = self.rivals[stage.node]
        values = super().stopping_values(stage, value @ moves.T, states)
        rewards = self.chain(stage.node).reward[:states]
        own = np.array([np.interp(rewards, self.grid.levels, row) for row in gain]).T
        values.reshape(len(values), *self.grid.shape)[:] += own[:, None]
        return values

    def passed_on(self, stage: Stage, mass: Floats) -> Floats:
        return mass @ self.rivals[stage.node].moves

    @property
    def share(self) -> float:
        return 0.0


def contested(
    orders: Orders, tour: list[int], trace: Trace, rounds: int = ROUNDS
) -> tuple[Orders, Trace]:
    """Start from a rough policy's `trace`, and return the settled contest with its own."""
    model = orders.model
    chances = _final_chances(model, tour, trace)
    for _ in range(rounds):
        rivals = dict(zip(tour, _rivals(model, tour, chances), strict=True))
        prices = model.sense_price, model.travel_price
        contest = Contest(model.problem, model.grid, model.chain, *prices, model.is_hard, rivals)
        orders = replace(orders, model=contest)
        trace = orders.follow(tour)
        chances = (chances + 2 * _final_chances(model, tour, trace)) / 3
    return orders, trace


def worth(orders: Orders, tour: list[int]) -> float:
    """Return about what a tour finds, net of prices."""
    model, trace = orders.model, contested(orders, tour, orders.follow(tour), rounds=1)[1]
    found = mean_of_top(_final_ramps(model, tour, trace), model.grid.levels, model.problem.top)
    return found - model.sense_price * trace.sensing - model.travel_price * trace.travel


def _final_ramps(model: Model, tour: list[int], trace: Trace) -> Floats:
    levels = model.grid.levels
    ramps = np.maximum(0.0, model.problem.means[:, None] - levels)
    for node, ended in zip(tour, trace.endings, strict=True):
        ramps[node] *= 1 - ended.sum()
        ramps[node] += ended @ np.maximum(0.0, model.chain(node).reward[:, None] - levels)
    return ramps


def _final_chances(model: Model, tour: list[int], trace: Trace) -> Floats:
    """Return `[node, column]`: the chance that a node's last estimate lies above that column."""
    chances = exceedance(_final_ramps(model, tour, trace), model.grid.levels)
    return np.pad(chances, ((0, 0), (0, 1)))


def _rivals(model: Model, tour: list[int], chances: Floats) -> Iterator[Rivals]:
    top, levels = model.problem.top, model.grid.levels
    places = min(top, PLACES)
    chances = chances * places / top
    later = [fewer_than(chances[:0], places)]
    for node in tour[:0:-1]:
        later.append(joined(later[-1], chances[node]))
    before = np.delete(chances, tour, axis=0)
    earlier, expected = fewer_than(before, places), before.sum(axis=0)
    reached = np.triu(np.ones((len(levels), len(levels))))
    for node, to_come in zip(tour, reversed(later), strict=False):
        leaders = _leaders(earlier, expected)
        below = np.einsum("ktx,kx->tx", leaders, np.cumsum(to_come, axis=0)[::-1]) * reached
        gain = np.pad(np.cumsum(below[:, :-1] * np.diff(levels), axis=1), ((0, 0), (1, 0)))
        rises = np.where(reached, leaders[-1] * chances[node], 1.0)
        yield Rivals(gain / top, np.maximum(0.0, -np.diff(rises, axis=1, prepend=1.0)))
        earlier, expected = joined(earlier, chances[node]), expected + chances[node]


def _leaders(counts: Floats, expected: Floats) -> Floats:
    """Return `[k, t, x]`: the chance that k nodes so far lie above column x, given t.

    `counts[k, column]` is that chance not given t, and `expected` its mean. Fewer than K − 1 lie
    above t where some tie with it, as all do that are below the grid.
    """
    places, k = len(counts), np.arange(len(counts))[:, None]
    ties = np.maximum(-np.diff(expected, prepend=1e9), 1e-9)
    odds = (counts + 1e-12 * (k == places - 1)) * gammainc(places - k, ties) + 1e-300
    filled = (k * odds).sum(axis=0) / odds.sum(axis=0) / (places - 1)
    each = filled[:, None] * np.minimum(1.0, expected / (expected[:, None] + 1e-12))
    k = k[:, None]
    leaders: Floats = binom(places - 1, k) * each**k * (1 - each) ** (places - 1 - k)
    return leaders
