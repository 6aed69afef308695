"""Nodes with stated priors beside a fitted model: what sampling one is worth, and its rule.

Everything here is in scores (readings, negated for `lowest`), by a normal approximation. A visit is
valued at its best fixed depth, and then goes on for as long as some depth is still worth its price.
"""

import numpy as np

from runtime.fitted.rules import MOST_READINGS, Floats, Indices
from runtime.fitted.tails import NORMAL
from runtime.node.lookup import CHECKPOINTS, last_check, make_band, round_down
from runtime.node.rule import OPEN, Band, Table, knot_checks, to_steps
from runtime.plan import Plan
from runtime.policy import Visit
from runtime.priors import States
from runtime.stated.posterior import Posterior
from runtime.stated.rules import BandRule

DEPTHS = np.array([1, 2, 4, 8, 16, 32, 64, 128, MOST_READINGS])
TINY = 1e-100


class Sampling:
    """`nodes` lists the roster's nodes that the model does not cover."""

    def __init__(self, plan: Plan, nodes: list[int]) -> None:
        self._plan = plan
        self._sign = plan.question.sign
        self.posteriors = {i: Posterior(plan.nodes[i], plan.digits) for i in nodes}
        self.means, self.sds = np.zeros(len(plan.nodes)), np.zeros(len(plan.nodes))
        self._shifts = np.full((len(plan.nodes), len(DEPTHS)), TINY)
        self._costs = np.zeros_like(self._shifts)
        for index, posterior in self.posteriors.items():
            node, weight = plan.nodes[index], posterior.weight
            depths = np.minimum(DEPTHS, node.max_readings)
            self.means[index], self.sds[index] = self._sign * posterior.mean, posterior.sd
            self._shifts[index] += posterior.sd * np.sqrt(depths / (depths + weight))
            self._costs[index] = [node.cost_of(depth) for depth in depths.tolist()]
            if isinstance(node.prior, States):
                self._costs[index] = max(step.paid for step in node.steps())

    def best_depth(
        self, nodes: Indices, bars: Floats, fares: Floats, prices: Floats, energy: float
    ) -> tuple[Floats, Floats]:
        """Return the gain and the sensing cost of each node's most rewarding visit for its price.

        `fares` is the price of the call, and `prices` that of a unit of energy for readings.
        """
        shifts, costs = self._shifts[nodes], self._costs[nodes]
        gains = shifts * NORMAL.loss(np.abs(self.means[nodes] - bars)[:, None] / shifts)
        worth = gains / (fares[:, None] + prices[:, None] * costs + TINY)
        worth[:, 1:][costs[:, 1:] > energy] = -1.0
        best = np.arange(len(nodes)), worth.argmax(axis=1)
        return gains[best], costs[best]

    def visit(self, index: int, bar: float, price: float, energy: float) -> Visit | None:
        """Return a visit that reads on while the node's side of `bar` is worth settling."""
        node, posterior = self._plan.nodes[index], self.posteriors[index]
        if isinstance(node.prior, States):
            return self._table_visit(index, bar, price, energy)
        if not (most := round_down(min(node.readings_within(energy), MOST_READINGS))):
            return None
        counts = np.array([count for count in CHECKPOINTS if count <= most])
        evidence = posterior.weight + counts
        sds = posterior.sd * np.sqrt(posterior.weight / evidence)
        shifts = sds[:, None] * np.sqrt(DEPTHS / (DEPTHS + evidence[:, None])) + TINY
        gaps = shifts * NORMAL.gap_at(price * node.cost[-1] * DEPTHS / shifts)
        widths = gaps.max(axis=1) * evidence
        going = int(np.count_nonzero(widths[:-1] > 0)) if posterior.weight else 0
        limit = int(counts[going])
        allowance = min(energy, node.cost_of(limit))
        if limit == 1:
            return Visit(index, Band(1), allowance)
        unit = float(widths.max()) / (OPEN - 1)
        checks = np.minimum(knot_checks(last_check(limit)), going - 1)
        highs = tuple(round(max(0.0, width) / unit) for width in widths[checks].tolist())
        rule = BandRule(limit, lows=tuple(-high for high in highs), highs=highs)
        head = posterior.weight * (self.means.item(index) - bar)
        band = make_band(rule, limit, bar, unit, head, self._sign, self._plan.digits)
        return Visit(index, band, allowance)

    def _table_visit(self, index: int, bar: float, price: float, energy: float) -> Visit | None:
        """Solve the stopping problem backwards. The first reading is taken in any case."""
        node = self._plan.nodes[index]
        assert isinstance(node.prior, States)
        steps, going = node.steps(), {0}
        values = [max(bar, self._sign * node.prior.states[step.state].reward) for step in steps]
        for at, step in reversed(list(enumerate(steps))):
            if step.successors and step.due <= energy:
                outcomes = zip(node.prior.states[step.state].outcomes, step.successors, strict=True)
                ahead = sum(outcome.probability * values[to] for outcome, to in outcomes)
                if (ahead := ahead - price * (step.due - step.paid)) > values[at]:
                    values[at] = ahead
                    going.add(at)
        rows = {}
        for at in sorted(going):
            if steps[at].successors and steps[at].due <= energy:
                listed = node.prior.states[steps[at].state].outcomes
                readings = (to_steps(outcome.reading, self._plan.digits) for outcome in listed)
                rows[at] = tuple(zip(readings, steps[at].successors, strict=True))
        if 0 not in rows:
            return None
        limit = 1 + max(steps[at].count for at in rows)
        return Visit(index, Table(limit, rows), max(steps[at].due for at in rows))
