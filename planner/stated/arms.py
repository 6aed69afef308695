"""Nodes as the planner sees them: unit-free, and with more always better.

A *level* is `(sign * reading - origin) / scale`. Levels are rounded, so that a network given in
another unit yields the very same arms, and so the very same plan. Equal arms share their work.
"""

from dataclasses import dataclass

from msgspec.structs import replace

from runtime.priors import Beta, Dirichlet, Discrete, Normal, Prior, States
from runtime.spec import Node, choose_digits


@dataclass(frozen=True)
class Scale:
    sign: int
    origin: float
    scale: float

    def level(self, value: float) -> float:
        return round((self.sign * value - self.origin) / self.scale, 8)

    def value(self, level: float) -> float:
        return float(self.sign * (self.origin + level * self.scale))

    def arm(self, node: Node) -> Node:
        """Return the node with its prior in levels, and only what its readings depend on."""
        return Node("arm", self._prior(prior_of(node)), None, node.cost, 0.0, node.max_readings)

    def _prior(self, prior: Prior) -> Prior:
        match prior:
            case Normal():
                sd, noise = round(prior.sd / self.scale, 8), round(prior.noise / self.scale, 8)
                return Normal(self.level(prior.mean), sd, noise)
            case Beta():
                return Dirichlet((self.level(0.0), self.level(1.0)), (prior.b, prior.a))
            case Dirichlet() | Discrete():
                return replace(prior, values=tuple(map(self.level, prior.values)))
            case States():
                states = []
                for state in prior.states:
                    outcomes = tuple(
                        replace(o, reading=self._exact(o.reading)) for o in state.outcomes
                    )
                    states.append(
                        replace(state, reward=self._exact(state.reward), outcomes=outcomes)
                    )
                return States(tuple(states))

    def _exact(self, value: float) -> float:
        """Unrounded, since rounding could break the martingale check or merge two readings."""
        return (self.sign * value - self.origin) / self.scale


def prior_of(node: Node) -> Prior:
    assert node.prior is not None
    return node.prior


def scale_for(nodes: tuple[Node, ...], sign: int, origin: float | None = None) -> Scale:
    """Count from `origin`, or the best prior mean, in sds of the most promising uncertain node."""
    priors = [prior_of(node) for node in nodes]
    if origin is None:
        origin = max(sign * prior.mean for prior in priors)
    means = [prior.mean for prior in priors]
    uncertain = [prior for prior in priors if prior.sd > 0]
    if not uncertain:
        return Scale(sign, origin, max(means) - min(means) or abs(means[0]) or 1.0)
    return Scale(sign, origin, max(uncertain, key=lambda p: sign * p.mean + 2.01 * p.sd).sd)


def digits_for(nodes: list[Node], scale: Scale) -> int:
    """Return the step for a plan that visits these nodes."""
    priors = [prior_of(node) for node in nodes]
    noises = [prior.noise for prior in priors if isinstance(prior, Normal)]
    spread = max([scale.scale, *noises, *(prior.sd for prior in priors)])
    return choose_digits(spread, 10 * spread + max((abs(p.mean) for p in priors), default=0.0))
