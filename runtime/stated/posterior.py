"""What a visit's readings say about a node with a stated prior."""

import math

from runtime.node.rule import Report, from_steps
from runtime.priors import Beta, Dirichlet, Normal, States, extent
from runtime.spec import Node

# Chance passes this many standard deviations about twice in a billion visits.
SURPRISE = 6.0


class Posterior:
    """One node's update rule, in the readings' unit."""

    def __init__(self, node: Node, digits: int) -> None:
        assert node.prior is not None
        self._node = node
        self._prior = prior = node.prior
        self._digits = digits
        self.mean = prior.mean
        self.sd = prior.sd
        self.weight = 0.0 if isinstance(prior, States) else prior.weight
        self._spreads = prior.spreads() if isinstance(prior, States) else []
        self.low, self.high = extent(prior)

    def after(self, report: Report) -> tuple[float, float]:
        """Return the estimate and its standard deviation, given at least one reading."""
        prior, weight, count = self._prior, self.weight, report.count
        if isinstance(prior, States):
            state = self._node.steps()[report.state].state
            return prior.states[state].reward, self._spreads[state]
        value = (weight * self.mean + from_steps(report.total, self._digits)) / (weight + count)
        if isinstance(prior, Beta):
            return value, math.sqrt(max(0.0, value * (1 - value)) / (weight + count + 1))
        if isinstance(prior, Dirichlet):
            # A report holds no squares, so the readings' spread is taken to be the prior's.
            shift = count * (value - self.mean) ** 2 / (weight + count)
            return value, math.sqrt((self.sd**2 * (weight + 1) + shift) / (weight + count + 1))
        return value, self.sd * math.sqrt(weight / (weight + count))

    def is_surprising(self, report: Report) -> bool:
        prior = self._prior
        if isinstance(prior, States):
            return False
        low, high = from_steps(report.low, self._digits), from_steps(report.high, self._digits)
        if isinstance(prior, Normal):
            reach = SURPRISE * math.hypot(prior.sd, prior.noise)
            return low < self.mean - reach or high > self.mean + reach
        margin = (self.high - self.low) / 2 + 10.0**-self._digits
        return low < self.low - margin or high > self.high + margin

    def merge(self, first: Report, second: Report) -> Report:
        """Pool two reports from one visit. A surprise that is not repeated does not count."""
        if self.is_surprising(first) and not self.is_surprising(second):
            return second
        return Report(
            first.count + second.count,
            first.total + second.total,
            min(first.low, second.low),
            max(first.high, second.high),
        )
