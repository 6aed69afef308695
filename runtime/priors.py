"""What is believed about a node before any reading, in the readings' own unit.

For every kind but `states`, the estimate after `count` readings that sum to `total` is
`(weight * mean + total) / (weight + count)`: the prior is worth `weight` readings.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

from runtime.record import Index, NonNegative, Positive, Record, require

MAX_UNROLLED_STATES = 20_000


class Normal(Record, frozen=True, tag="normal", tag_field="kind"):
    mean: float
    sd: NonNegative
    noise: NonNegative

    @property
    def weight(self) -> float:
        return (self.noise / self.sd) ** 2 if self.sd else 1e30


class Beta(Record, frozen=True, tag="beta", tag_field="kind"):
    a: Positive
    b: Positive

    @property
    def weight(self) -> float:
        return self.a + self.b

    @property
    def mean(self) -> float:
        return self.a / self.weight

    @property
    def sd(self) -> float:
        return math.sqrt(self.mean * (1 - self.mean) / (self.weight + 1))


class Dirichlet(Record, frozen=True, tag="dirichlet", tag_field="kind"):
    values: tuple[float, ...]
    counts: tuple[Positive, ...]

    def __post_init__(self) -> None:
        require(0 < len(self.values) == len(self.counts), "give one count for each value")

    @property
    def weight(self) -> float:
        return math.fsum(self.counts)

    @property
    def mean(self) -> float:
        return _moments(self.values, self.counts)[0]

    @property
    def sd(self) -> float:
        return _moments(self.values, self.counts)[1] / math.sqrt(self.weight + 1)


class Discrete(Record, frozen=True, tag="discrete", tag_field="kind"):
    values: tuple[float, ...]
    probabilities: tuple[NonNegative, ...]

    def __post_init__(self) -> None:
        require(len(self.values) == len(self.probabilities), "give one probability for each value")
        _require_distribution(self.probabilities, "the probabilities")

    @property
    def weight(self) -> float:
        return 0.0

    @property
    def mean(self) -> float:
        return _moments(self.values, self.probabilities)[0]

    @property
    def sd(self) -> float:
        return _moments(self.values, self.probabilities)[1]


class Outcome(Record, frozen=True):
    """A reading that a state can give, and the index of the state that it leads to."""

    reading: float
    next: Index
    probability: NonNegative


class State(Record, frozen=True):
    """`cost` is that of a reading taken in this state; None means the node's own cost."""

    name: str
    reward: float
    outcomes: tuple[Outcome, ...] = ()
    cost: NonNegative | None = None


class States(Record, frozen=True, tag="states", tag_field="kind"):
    """An explicit DAG of beliefs. The root comes first, and each state before its successors."""

    states: tuple[State, ...]

    def __post_init__(self) -> None:
        require(self.states, "list at least one state")
        rewards = [state.reward for state in self.states]
        slack = 1e-4 * (max(rewards) - min(rewards)) + 1e-12 * max(map(abs, rewards))
        for index, state in enumerate(self.states):
            if not state.outcomes:
                continue
            require(
                all(index < outcome.next < len(rewards) for outcome in state.outcomes),
                f"state {state.name!r} must lead only to later states",
            )
            require(
                len({outcome.reading for outcome in state.outcomes}) == len(state.outcomes),
                f"state {state.name!r} lists a reading twice",
            )
            chances = tuple(outcome.probability for outcome in state.outcomes)
            _require_distribution(chances, f"the probabilities of state {state.name!r}")
            ahead = _moments(tuple(rewards[o.next] for o in state.outcomes), chances)[0]
            require(
                abs(ahead - state.reward) <= slack,
                f"state {state.name!r} breaks the martingale property: its reward is"
                f" {state.reward:g}, but its next states average {ahead:g}",
            )

    @property
    def mean(self) -> float:
        return self.states[0].reward

    @property
    def sd(self) -> float:
        return self.spreads()[0]

    def spreads(self) -> list[float]:
        """Return, for each state, the sd of the reward that reading on to the end would show."""
        variances = [0.0] * len(self.states)
        for index in reversed(range(len(self.states))):
            state = self.states[index]
            variances[index] = sum(
                o.probability
                * (variances[o.next] + (self.states[o.next].reward - state.reward) ** 2)
                for o in state.outcomes
            )
        return [math.sqrt(variance) for variance in variances]


Prior = Normal | Beta | Dirichlet | Discrete | States


def extent(prior: Prior, sds: float = math.inf) -> tuple[float, float]:
    """Return the lowest and highest true values; for a normal prior, `sds` from the mean."""
    match prior:
        case Normal():
            reach = sds * prior.sd if prior.sd else 0.0
            return prior.mean - reach, prior.mean + reach
        case Beta():
            return 0.0, 1.0
        case States():
            rewards = [state.reward for state in prior.states]
            return min(rewards), max(rewards)
    return min(prior.values), max(prior.values)


@dataclass(frozen=True)
class Step:
    """A state of a `states` prior together with how a visit got there.

    `paid` is the visit's cost so far and `due` its cost after one more reading. `successors`
    holds the index of a later step for each of the state's outcomes; none where the visit must end.
    """

    state: int
    count: int
    paid: float
    due: float
    successors: tuple[int, ...]


@lru_cache(maxsize=1024)
def unroll(prior: States, costs: tuple[float, ...], max_readings: int) -> tuple[Step, ...]:
    """Copy states until all paths to each have the same length and cost, as in the paper's §6.2."""
    keys = [(0, 0, 0.0)]
    index = {keys[0]: 0}
    steps = []
    for at, count, paid in keys:
        state = prior.states[at]
        due = paid + (costs[min(count, len(costs) - 1)] if state.cost is None else state.cost)
        successors = []
        for outcome in state.outcomes if count < max_readings else ():
            key = (outcome.next, count + 1, float(f"{due:.14g}"))
            if key not in index:
                index[key] = len(keys)
                keys.append(key)
            successors.append(index[key])
        require(
            len(keys) <= MAX_UNROLLED_STATES,
            f"the states have over {MAX_UNROLLED_STATES} combinations of state, depth and cost",
        )
        steps.append(Step(at, count, paid, due, tuple(successors)))
    return tuple(steps)


def _moments(values: tuple[float, ...], weights: tuple[float, ...]) -> tuple[float, float]:
    total = math.fsum(weights)
    mean = math.fsum(v * w for v, w in zip(values, weights, strict=True)) / total
    spread = math.fsum((v - mean) ** 2 * w for v, w in zip(values, weights, strict=True))
    return mean, math.sqrt(spread / total)


def _require_distribution(chances: tuple[float, ...], what: str) -> None:
    require(abs(sum(chances) - 1) <= 1.5e-3, f"{what} sum to {sum(chances):g}, not 1")
