"""What a visit's readings say about a node with a stated prior."""

import math

from runtime.node.lookup import estimate, merge, strays
from runtime.node.rule import Report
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
        self.usual = self._usual()

    def after(self, report: Report) -> tuple[float, float]:
        """Return the estimate and its standard deviation, given at least one reading."""
        prior, weight, count = self._prior, self.weight, report.count
        if isinstance(prior, States):
            state = self._node.steps()[report.state].state
            return prior.states[state].reward, self._spreads[state]
        value = estimate(weight, self.mean, report, self._digits)
        if isinstance(prior, Beta):
            return value, math.sqrt(max(0.0, value * (1 - value)) / (weight + count + 1))
        if isinstance(prior, Dirichlet):
            # A report holds no squares, so the readings' spread is taken to be the prior's.
            shift = count * (value - self.mean) ** 2 / (weight + count)
            return value, math.sqrt((self.sd**2 * (weight + 1) + shift) / (weight + count + 1))
        return value, self.sd * math.sqrt(weight / (weight + count))

    def is_surprising(self, report: Report) -> bool:
        return strays(report, self.usual, self._digits)

    def merge(self, first: Report, second: Report) -> Report:
        return merge(first, second, self.usual, self._digits)

    def _usual(self) -> tuple[float, float]:
        """Return the range outside which a reading is far from all expectation."""
        prior = self._prior
        if isinstance(prior, States):
            return -math.inf, math.inf
        if isinstance(prior, Normal):
            reach = SURPRISE * math.hypot(prior.sd, prior.noise)
            return self.mean - reach, self.mean + reach
        margin = (self.high - self.low) / 2 + 10.0**-self._digits
        return self.low - margin, self.high + margin
