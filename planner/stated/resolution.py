"""How finely to model a problem: the depth of each visit, the lattice, and the grid."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from planner.stated.chains import Chain, Floats, Ints, chain_for, is_exact
from planner.stated.grids import Span, exact_rows, graded_rows, reward_levels, span_of
from planner.stated.passes import NUDGE
from planner.stated.problem import Problem
from planner.stated.sums import summed_chain
from runtime.node.lookup import round_down
from runtime.priors import Normal, States

COLUMNS = (24, 56)
# Past this many nodes the finest lattice grows coarser, to keep the time in bounds.
FINE_NODES = 100
EXACT_LEVELS = 96
ROWS = 16
EXACT_ROWS = 24
COLLECT_ROWS = 64
KEPT_CHAINS = 1024


@dataclass(frozen=True, eq=False)
class Resolution:
    """For orders of `nodes`, when a unit of sensing energy is worth about `price`.

    A rough lattice is enough to tell a better order from a worse one.
    """

    problem: Problem
    nodes: Ints
    price: float
    is_rough: bool

    @cached_property
    def chain(self) -> Callable[[int], Chain]:
        return lru_cache(maxsize=KEPT_CHAINS)(self._chain)

    def _chain(self, node: int) -> Chain:
        floor = -math.inf if self.problem.collects else self._span.low
        arm, depth = self.problem.arms[node], int(self.depths[node])
        listed = not depth or self.problem.sds[node] < 1e-9 or is_exact(arm, depth)
        return (chain_for if listed else summed_chain)(arm, depth, self.step, floor)

    @cached_property
    def depths(self) -> Ints:
        problem, depths = self.problem, self.problem.depths.copy()
        for node in [] if problem.collects else self.nodes.tolist():
            arm, depth = problem.arms[node], int(depths[node])
            if isinstance(arm.prior, States):
                continue
            if len(self.nodes) > 1 and depth < arm.max_readings:
                # No one node, alive or silent, may take most of the budget.
                depth = min(depth, max(8, depth // 2))
            # Reading n moves an estimate by noise / n, and gains less than that.
            depth = min(depth, max(8, int(0.12 * self._noise(node) / self._reading_price(node))))
            depths[node] = round_down(depth if self._noise(node) else min(depth, 1))
        return depths

    @cached_property
    def step(self) -> float:
        """Resolve the doubt that is left about a node after a long visit."""
        span, problem = self._span, self.problem
        if problem.collects:
            return 0.12
        doubts = [
            1
            / math.hypot(
                1 / problem.sds[node], math.sqrt(self.depths[node] / 2) / self._noise(node)
            )
            for node in self.nodes[:200].tolist()
            if problem.sds[node] > 0 and self._noise(node) > 0
        ]
        finest, coarsest = ((span.usual - span.low) / count for count in reversed(COLUMNS))
        finest = min(coarsest, finest * max(1.0, len(self.nodes) / FINE_NODES) ** 0.35)
        wanted = coarsest if self.is_rough else 0.5 * np.median(doubts or [0.0])
        return float(f"{np.clip(wanted, finest, coarsest):.3g}")

    @cached_property
    def levels(self) -> Floats:
        if self.problem.collects:
            return np.zeros(1)
        chains = map(self.chain, self.nodes.tolist())
        listed = reward_levels(self.problem, chains, EXACT_LEVELS)
        if listed is None:
            return self._span.lattice(self.step)
        return (
            listed if self.problem.top == 1 else np.union1d(listed, self._span.lattice(self.step))
        )

    def fine_levels(self) -> Floats:
        """Return levels for a forecast, where a coarse grid would blur a chain's exact rewards."""
        if self.problem.collects or all(self.chain(node).width for node in self.nodes.tolist()):
            return self.levels
        return self._span.lattice(self.step / 4)

    @cached_property
    def rows(self) -> Floats:
        count = COLLECT_ROWS if self.problem.collects else ROWS
        chains = ((node, self.chain(node)) for node in self.nodes.tolist())
        rows = exact_rows(self.problem, chains, max(count, EXACT_ROWS))
        return graded_rows(self.problem, self.nodes, count) if rows is None else rows

    @cached_property
    def _span(self) -> Span:
        return span_of(self.problem, self.nodes)

    def _noise(self, node: int) -> float:
        prior = self.problem.arms[node].prior
        if prior is None or isinstance(prior, States):
            return 0.0
        return prior.noise if isinstance(prior, Normal) else prior.sd * math.sqrt(prior.weight)

    def _reading_price(self, node: int) -> float:
        return self.price * self.problem.arms[node].cost[-1] * self.problem.top + 50 * NUDGE
