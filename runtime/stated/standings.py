"""The ranking at the end of a query on stated priors, with intervals and chances."""

from collections.abc import Collection, Sequence
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runtime.answer import Estimate
from runtime.draws import BLOCK, Block
from runtime.plan import Plan
from runtime.ranking import (
    DRAWS,
    NINETY_PERCENT,
    Floats,
    chance_of_top,
    entry_level,
    standard_draws,
)
from runtime.stated.posterior import Posterior

Found = dict[int, tuple[float, float]]


class Standings:
    """Unread nodes are drawn from their priors, and read ones from a normal approximation."""

    def __init__(self, plan: Plan, posteriors: Sequence[Posterior]) -> None:
        self._plan = plan
        self._posteriors = posteriors
        self._sign = sign = plan.question.sign
        top, on_tour = plan.question.top, set(plan.tour)
        self.by_prior = sorted(range(len(posteriors)), key=lambda i: -sign * posteriors[i].mean)
        spare = list(islice((i for i in self.by_prior if i not in on_tour), top + 1))
        self._row = {node: row for row, node in enumerate([*plan.tour, *spare])}
        priors = [node.prior for node in plan.nodes if node.prior]
        kept = list(self._row)
        # Draws count from the leading prior mean, so that single precision is enough.
        self._origin = posteriors[self.by_prior[0]].mean
        shape = (min(len(priors), len(kept) + top), DRAWS)
        self._draws: NDArray[Any] = np.empty(shape, np.float32)
        for k in range(DRAWS // BLOCK):  # A block at a time, since a station has little memory.
            draws = sign * (Block(priors, 0, k).truths.T - self._origin)
            crowd = np.sort(np.delete(draws, kept, axis=0), axis=0)[-top:]
            self._draws[:, k * BLOCK : (k + 1) * BLOCK] = np.vstack([draws[kept], crowd])
        self._noise = standard_draws(len(plan.tour), np.float32)
        self._interval = cache(partial(_interval, self._draws, sign, self._origin))

    def best(self, found: Found, silent: Collection[int], count: int) -> list[int]:
        """Return the `count` best nodes by estimate, read or not."""
        unread = (i for i in self.by_prior if i not in found and i not in silent)
        scores = {i: self._sign * value for i, (value, _) in found.items()}
        scores |= {i: self._sign * self._posteriors[i].mean for i in islice(unread, count)}
        return sorted(scores, key=scores.__getitem__, reverse=True)[:count]

    def describe(
        self, nodes: Sequence[int], found: Found, flagged: Collection[int]
    ) -> tuple[tuple[Estimate, ...], float | None]:
        """Return these nodes' estimates, and the chance that any node is past the alarm level."""
        draws, question = self._draws.copy(), self._plan.question
        read = iter(found.items())
        while batch := dict(islice(read, BLOCK)):
            rows = [self._row[node] for node in batch]
            scores = [(self._sign * (value - self._origin), sd) for value, sd in batch.values()]
            moments = np.array(scores, np.float32)
            draws[rows] = moments[:, :1] + moments[:, 1:] * self._noise[rows]
        level = entry_level(draws, question.top)
        estimates = []
        for node in nodes:
            row, posterior, name = (
                self._row[node],
                self._posteriors[node],
                self._plan.nodes[node].id,
            )
            chance = chance_of_top(draws[row], level)
            if node in found:
                value, sd = found[node]
                low = min(value, max(posterior.low, value - NINETY_PERCENT * sd))
                high = max(value, min(posterior.high, value + NINETY_PERCENT * sd))
                estimate = Estimate(name, value, low, high, chance, "read", 0.0, node in flagged)
            else:
                low, high = self._interval(row)
                estimate = Estimate(name, posterior.mean, low, high, chance, "inferred", None)
            estimates.append(estimate)
        if question.alarm is None:
            return tuple(estimates), None
        past = draws.max(axis=0) > self._sign * (question.alarm - self._origin)
        return tuple(estimates), round(float(past.mean()), 2)


def _interval(draws: Floats, sign: int, origin: float, row: int) -> tuple[float, float]:
    low, high = np.quantile(sign * draws[row], [0.05, 0.95]).tolist()
    return origin + low, origin + high
