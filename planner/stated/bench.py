"""Models for valuing orders: with the energy left tabled, or with a price standing in for it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from planner.stated.candidates import pressure
from planner.stated.chains import Floats, Ints
from planner.stated.grids import Grid
from planner.stated.ordering import Orders
from planner.stated.passes import Model
from planner.stated.pricing import price_for
from planner.stated.problem import Problem
from planner.stated.resolution import Resolution

# With this few rows, a price would misjudge the energy left.
FEW_ROWS = 13


@dataclass(frozen=True, eq=False)
class Bench:
    """`table` holds a route's costs among the resolution's nodes."""

    problem: Problem
    resolution: Resolution
    table: Floats | None

    @property
    def by_average(self) -> bool:
        return pressure(self.problem) < self.problem.terms.capacity

    @property
    def has_few_rows(self) -> bool:
        return len(self.resolution.rows) <= FEW_ROWS

    def fine(self, price: float) -> "Bench":
        """Return the bench on which rules are written, once the price is known."""
        price = min(price, self.resolution.price) if self.by_average else self.resolution.price
        return replace(self, resolution=replace(self.resolution, price=price, is_rough=False))

    def hard(self, price: float = 0.0, thrift: float = 0.0) -> Orders:
        """Table the energy left, and put `price` on all spending and `thrift` on readings."""
        grid = Grid(self.resolution.rows, self.resolution.levels)
        return self._orders(Model(self.problem, grid, self.resolution.chain, price + thrift, price))

    def priced(self, price: float) -> Orders:
        sense, travel = self._weights
        grid, chain = Grid(np.zeros(1), self.resolution.levels), self.resolution.chain
        return self._orders(Model(self.problem, grid, chain, sense * price, travel * price, False))

    def fair_price(self, tour: list[int], guess: float, tries: int = 4) -> float:
        """Return the price at which the tour's mean spending meets the budget."""
        (sense, travel), target = self._weights, pressure(self.problem)
        if target == math.inf or not tour:
            return 0.0

        def spend(price: float) -> float:
            trace = self.priced(price).follow(tour)
            return sense * trace.sensing + travel * trace.travel

        return price_for(spend, target, guess or 1e-4 / (target or 1.0), 0.4 / tries, tries)

    @property
    def _weights(self) -> tuple[float, float]:
        terms = self.problem.terms
        if self.by_average or terms.shared <= terms.capacity < math.inf:
            return 1.0, 1.0
        return terms.weights

    def _orders(self, model: Model) -> Orders:
        return Orders(model, self.resolution.nodes, self.table)


def rough_bench(problem: Problem, pool: Ints, price: float) -> Bench:
    """Return a bench for orders of `pool`, fine enough to tell a better one from a worse."""
    reads_cost = problem.terms.account != "travel" or problem.network.budget.average is not None
    table = problem.costs.table(pool) if problem.costs.is_route else None
    return Bench(problem, Resolution(problem, pool, price if reads_cost else 0.0, True), table)
