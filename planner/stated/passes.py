"""Values carried backward along a fixed order, and probability mass carried forward."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from planner.stated import kernels
from planner.stated.chains import Chain, Flags, Floats, Ints
from planner.stated.grids import Grid
from planner.stated.problem import Problem
from runtime.purse import ROUNDING

# A reading must be worth this many prior sds, so that energy to spare is not burnt for nothing.
NUDGE = 1e-6
# In following the optimum, which only weighs choices, cells as unlikely as this are left out.
UNSEEN = 1e-7
_NO_LAST_GASP = np.zeros((0, 0))


class Stage(NamedTuple):
    """A stop: its node, the route's cost in getting to it, and the most the account may reach."""

    node: int
    leg: float
    ceiling: float


class Onward(NamedTuple):
    """What the stops ahead are worth in each cell: at their best, and if all are skipped."""

    value: Floats
    idle: Floats


class Footing(NamedTuple):
    """A stage's chain, with what each state adds to the account and earns by reading on."""

    chain: Chain
    charge: Floats
    gain: Floats
    afford: Ints
    last_gasp: Floats


class Flow(NamedTuple):
    """A visit's outcome: the mass that goes on, and by `[row, state]` how visits ended."""

    onward: Floats
    stopped: Floats
    cut: Floats


@dataclass(frozen=True, eq=False)
class Model:
    """A grid, and prices on energy. With one row, the prices stand in for the hard budget."""

    problem: Problem
    grid: Grid
    chain: Callable[[int], Chain]
    sense_price: float = 0.0
    travel_price: float = 0.0
    is_hard: bool = True
    _footings: dict[tuple[int, float], Footing] = field(default_factory=dict, init=False)

    def stages(self, tour: Iterable[int], legs: Iterable[float]) -> list[Stage]:
        """`legs` is what each stop adds to the tour's length, the way home included."""
        terms, stages, length = self.problem.terms, [], 0.0
        for node, leg in zip(tour, legs, strict=True):
            length += leg
            ceiling = min(terms.capacity, terms.shared - length) if self.is_hard else math.inf
            priced = self.travel_price and self.problem.costs.is_route
            stages.append(Stage(node, leg if priced else 0.0, ceiling))
        return stages

    def end(self) -> Onward:
        value = np.tile(self.grid.levels, (len(self.grid.rows), 1))
        return Onward(value, value)

    def footing(self, stage: Stage) -> Footing:
        key = (stage.node, stage.ceiling)
        if key not in self._footings:
            if len(self._footings) > 256:
                self._footings.clear()
            self._footings[key] = self._footing(stage)
        return self._footings[key]

    def stopping_values(self, stage: Stage, value: Floats, states: int | None = None) -> Floats:
        footing, grid = self.footing(stage), self.grid
        reward, share = footing.chain.reward[:states], self.share
        return kernels.stopping_values(reward, footing.charge, value, grid.rows, grid.levels, share)

    def look_ahead(self, stage: Stage, values: Floats, optimise: bool) -> Floats:
        chain, _, gain, afford, last_gasp = self.footing(stage)
        return kernels.look_ahead(chain, values, gain, afford, last_gasp, optimise)

    def back(
        self, stage: Stage, onward: Onward, values: Floats | None = None
    ) -> tuple[Onward, Floats]:
        """Return the worth of this stop and those after it, and the advantage of reading on.

        `values` are the stopping values, if they are at hand. They are overwritten.
        """
        values = self.stopping_values(stage, onward.value) if values is None else values
        advantage = self.look_ahead(stage, values, optimise=True)
        before, quits = self.arrive(stage, values[0].reshape(self.grid.shape).copy(), onward)
        if quits is not None:
            advantage[0, quits.ravel()] = kernels.NEVER
        return before, advantage

    def arrive(self, stage: Stage, value: Floats, onward: Onward) -> tuple[Onward, Flags | None]:
        """Charge a priced route's leg, and mark the cells in which it pays to end the query."""
        if not (self.travel_price and self.problem.costs.is_route):
            return Onward(value, value), None
        idle = self.stopping_values(stage, onward.idle, 1).reshape(self.grid.shape)
        value = value - self.travel_price * stage.leg
        return Onward(np.maximum(value, idle), idle), np.less(value, idle)

    def forward(
        self,
        stage: Stage,
        mass: Floats,
        windows: tuple[Floats, Floats],
        choice: Ints,
        layer: Ints | None = None,
        accept: float = math.inf,
        cut_ends: bool = False,
    ) -> Flow:
        chain, charge, _, afford, _ = self.footing(stage)
        layer, grid = chain.layer if layer is None else layer, self.grid
        rule = (layer, *windows, choice)
        setting = (charge, afford, grid.rows, grid.levels, self.share, accept, cut_ends)
        onward, stopped, cut = kernels.advance(chain, *(*rule, mass, *setting))
        return Flow(self.passed_on(stage, onward), stopped, cut)

    def passed_on(self, stage: Stage, mass: Floats) -> Floats:
        """Return how the mass that leaves a stop arrives at the next."""
        return mass

    def forward_at_best(self, stage: Stage, mass: Floats, reads_on: Flags) -> Flow:
        """Follow `reads_on[state, cell]`, which is where `back` found an advantage."""
        mass = np.where(mass > UNSEEN, mass, 0.0)
        choice = np.cumsum(mass > 0, axis=0) - 1
        low = np.zeros((choice.max() + 1, mass.shape[1], len(reads_on)))
        low[choice[mass > 0], np.nonzero(mass)[1]] = np.where(
            reads_on.T[np.flatnonzero(mass)], -np.inf, np.inf
        )
        layer, cut_ends = np.arange(len(reads_on)), self.problem.collects
        return self.forward(stage, mass, (low, -low), choice, layer, cut_ends=cut_ends)

    def partial_readings(self, stage: Stage) -> Floats:
        """Return `[row, state]`: how many readings of a step that is cut short can be paid for."""
        chain, charge, *_ = self.footing(stage)
        cost = self.problem.arms[stage.node].cost[-1] * self.problem.terms.weights[0]
        if not cost or stage.ceiling == math.inf:
            return np.zeros((len(self.grid.rows), len(charge)))
        left = stage.ceiling * ROUNDING - self.grid.rows[:, None] - charge
        return np.clip(np.floor(left / cost), 0.0, np.maximum(_strides(chain) - 1, 0))

    @property
    def share(self) -> float:
        """As a first guess, the K-th best rises by 1/K of the margin that beats it."""
        return 1 / self.problem.top

    def _footing(self, stage: Stage) -> Footing:
        problem, chain = self.problem, self.chain(stage.node)
        sense, travel = problem.terms.weights
        toll, is_root = problem.costs.tolls[stage.node], np.arange(len(chain.reward)) == 0
        charge = sense * chain.paid + travel * toll * ~is_root
        room = stage.ceiling * ROUNDING - sense * chain.due - travel * toll
        rows = self.grid.rows
        afford = np.append(np.searchsorted(rows, room, side="right"), len(rows))
        gain = -self.sense_price * (chain.due - chain.paid) - self.travel_price * toll * is_root
        if not problem.collects:
            return Footing(chain, charge, gain - NUDGE * _strides(chain), afford, _NO_LAST_GASP)
        footing = Footing(chain, charge, gain + chain.earns, afford, _NO_LAST_GASP)
        self._footings[stage.node, stage.ceiling] = footing
        part = self.partial_readings(stage).T / np.maximum(_strides(chain), 1)[:, None]
        last_gasp = np.where(part > 0, part * footing.gain[:, None], kernels.NEVER)
        return footing._replace(last_gasp=np.ascontiguousarray(last_gasp))


def _strides(chain: Chain) -> Ints:
    """Return how many readings the step out of each state takes."""
    leaves = chain.first[1:] == chain.first[:-1]
    following = np.append(chain.taken[chain.child], 0)[chain.first[:-1]]
    return np.where(leaves, 0, following - chain.taken)


def legs_of(table: Floats, places: Iterable[int]) -> list[float]:
    """Return what each stop adds to a tour's length, given its places in a table of costs."""
    path = np.array([0, *places])
    added: list[float] = (table[path[:-1], path[1:]] + np.diff(table[path, 0])).tolist()
    return added
