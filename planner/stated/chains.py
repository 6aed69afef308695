"""Any prior as a DAG of beliefs, the paper's state space S_i, in arrays that kernels can walk.

State 0 is the root, and states are sorted by the steps that lead to them. Rewards are a martingale.
One step takes the readings up to the next checkpoint, so depth grows with the log of the budget.
"""

import math
from functools import lru_cache
from itertools import combinations_with_replacement, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from planner.compiled import compiled
from runtime.node.lookup import CHECKPOINTS
from runtime.priors import Dirichlet, Discrete, Normal, States
from runtime.spec import Node

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

MAX_STATES = 2500
MAX_EDGES = 40_000
MAX_LATTICE_POINTS = 200
LATTICE_SDS = 4.5


class Chain(NamedTuple):
    """`child[first[u]:first[u + 1]]` are the successors of state u, and `chance` their odds.

    On reaching u a visit has `taken` readings and `paid` for them. `due` is its cost after the
    next step, and `earns` that step's expected sum. States of one `layer` share a rule's window.
    `width` is the lattice step where rewards stand for a continuum, and 0 where they are exact.
    """

    reward: Floats
    taken: Ints
    paid: Floats
    due: Floats
    earns: Floats
    layer: Ints
    first: Ints
    child: Ints
    chance: Floats
    width: float


class Layer(NamedTuple):
    """The states after `taken` readings, with their edges to the next layer's, by source."""

    taken: int
    reward: Floats
    fan: Ints
    child: Ints
    chance: Floats


class Binned(NamedTuple):
    values: tuple[float, ...]
    counts: tuple[float, ...]
    depth: int


@lru_cache(maxsize=256)
def chain_for(
    arm: Node, depth: int, step: float = 0.0, floor: float = -math.inf, round_up: bool = False
) -> Chain:
    """Return the chain for up to `depth` readings.

    Normal priors lie on a lattice of about `step`, and end where they could hardly climb back to
    `floor`. For `round_up`, see `binned`.
    """
    prior = arm.prior
    match prior:
        case States():
            return _from_states(arm, prior)
        case Normal():
            layers, width = _normal_layers(prior, counts_to(depth), step, floor)
            return join(arm, layers, width)
        case Discrete():
            return join(arm, _discrete_layers(prior, counts_to(depth)), 0.0)
    assert isinstance(prior, Dirichlet)
    *layers, last = _dirichlet_layers(binned(prior, depth, round_up))
    later = [count for count in counts_to(depth) if count >= last.taken]
    return join(arm, [*layers, *_settled_layers(last.reward, later)], 0.0)


def counts_to(depth: int) -> list[int]:
    """Return the counts at which a visit of at most `depth` readings can end."""
    return [0, *(count for count in CHECKPOINTS if count < depth), depth] if depth else [0]


def learning_depth(arm: Node, depth: int) -> int:
    """Return how many of `depth` readings can change the belief that a chain holds."""
    prior = arm.prior
    if isinstance(prior, Dirichlet):
        return binned(prior, depth).depth
    revealed = isinstance(prior, Discrete) or (isinstance(prior, Normal) and not prior.noise)
    return min(depth, 1) if revealed else depth


def is_exact(arm: Node, depth: int) -> bool:
    """Whether the chain holds every belief that `depth` readings can lead to."""
    if not isinstance(arm.prior, Dirichlet):
        return True
    bins = binned(arm.prior, depth)
    return bins.depth == depth and len(bins.values) == len(set(arm.prior.values))


@lru_cache(maxsize=256)
def binned(prior: Dirichlet, depth: int, round_up: bool = False) -> Binned:
    """Merge values into equal bins, as in §6.1, until a useful depth fits in a chain.

    A bin stands at its mean, which keeps the prior's mean. `round_up` puts it at its top instead,
    as the paper does, which can only overstate what the node is worth.
    """
    values, counts = np.array(prior.values), np.array(prior.counts)
    distinct, index = np.unique(values, return_inverse=True)
    bins = min(len(distinct), 64)
    while bins > 2 and _deepest(bins) < min(depth, 12):
        bins -= 1
    if bins < len(distinct):
        place = ((values - distinct[0]) / (distinct[-1] - distinct[0]) * bins - 1e-6).astype(int)
        index = np.unique(place, return_inverse=True)[1]
    weights = np.bincount(index, counts)
    spots = np.bincount(index, counts * values) / weights
    if round_up:
        np.maximum.at(spots, index, values)
    return Binned(tuple(spots), tuple(weights), min(depth, _deepest(len(spots))))


def _dirichlet_layers(bins: Binned) -> list[Layer]:
    values, weights, layers = np.array(bins.values), np.array(bins.counts), []
    for count, following in pairwise(counts_to(bins.depth)):
        known = _tallies(len(values), count) + weights
        draws = _tallies(len(values), following - count)
        odds = (gammaln(known[:, None] + draws) - gammaln(draws + 1)).sum(axis=2)
        chance = np.exp(odds - odds.max(axis=1, keepdims=True))
        chance /= chance.sum(axis=1, keepdims=True)
        reward, fan = known @ values / known[0].sum(), np.full(len(known), len(draws))
        child = _successors(len(values), count, following)
        layers.append(Layer(count, reward, fan, child, chance.ravel()))
    known = _tallies(len(values), bins.depth) + weights
    return [*layers, leaves(bins.depth, known @ values / known[0].sum())]


@lru_cache(maxsize=512)
def _tallies(kinds: int, count: int) -> Ints:
    """Return every way in which `count` readings can fall on `kinds` values."""
    cuts = np.array(list(combinations_with_replacement(range(count + 1), kinds - 1)), np.int64)
    return np.diff(cuts, axis=1, prepend=0, append=count)


@lru_cache(maxsize=512)
def _successors(kinds: int, count: int, following: int) -> Ints:
    index = {row.tobytes(): k for k, row in enumerate(_tallies(kinds, following))}
    sums = _tallies(kinds, count)[:, None] + _tallies(kinds, following - count)
    return np.array([index[row.tobytes()] for row in sums.reshape(-1, kinds)], np.int64)


@lru_cache
def _deepest(kinds: int) -> int:
    states, edges, deepest = 1, 0, 0
    for count in CHECKPOINTS:
        states += math.comb(count + kinds - 1, count)
        edges += math.comb(deepest + kinds - 1, deepest) * math.comb(
            count - deepest + kinds - 1, kinds - 1
        )
        if states > MAX_STATES or edges > MAX_EDGES:
            break
        deepest = count
    return deepest


def leaves(count: int, reward: Floats) -> Layer:
    return Layer(count, reward, np.zeros(len(reward), np.int64), np.zeros(0, np.int64), np.zeros(0))


def _settled_layers(reward: Floats, counts: list[int]) -> list[Layer]:
    """Return layers in which readings teach nothing, though `collect` still earns by them."""
    each, ones = np.arange(len(reward)), np.ones(len(reward), np.int64)
    repeats = [Layer(count, reward, ones, each, np.ones(len(reward))) for count in counts[:-1]]
    return [*repeats, leaves(counts[-1], reward)]


def _discrete_layers(prior: Discrete, counts: list[int]) -> list[Layer]:
    values, index = np.unique(prior.values, return_inverse=True)
    chance = np.bincount(index, prior.probabilities) / sum(prior.probabilities)
    mean = np.array([values @ chance])
    if len(counts) == 1:
        return [leaves(0, mean)]
    root = Layer(0, mean, np.array([len(values)]), np.arange(len(values)), chance)
    return [root, *_settled_layers(values, counts[1:])]


def lattice_width(spread: float, step: float) -> float:
    """Return `step` times the power of two that suits estimates with an sd of `spread`."""
    finest = math.ceil(math.log2(2 * LATTICE_SDS * spread / MAX_LATTICE_POINTS / step))
    return step * 2.0 ** max(finest, min(0, math.floor(math.log2(spread / 3 / step))))


def _normal_layers(
    prior: Normal, counts: list[int], step: float, floor: float
) -> tuple[list[Layer], float]:
    """Return the layers, whose rewards are whole multiples of a width, and that width."""
    variances = [count and prior.sd**2 * count / (prior.weight + count) for count in counts]
    spread = math.sqrt(variances[-1])
    if spread < 1e-9:
        return _discrete_layers(Discrete((prior.mean,), (1.0,)), counts), 0.0
    reward, width, layers = np.array([prior.mean]), lattice_width(spread, step), []
    for k in range(1, len(counts)):
        sd = math.sqrt(max(0.0, variances[k] - variances[k - 1]))
        hopeless = floor - 3 * math.sqrt(variances[-1] - variances[k - 1]) - 2 * width
        live = reward[reward >= min(hopeless, reward[-1])]
        reach = LATTICE_SDS * math.sqrt(variances[k]) + width
        low = round(max(prior.mean - reach, live[0] - LATTICE_SDS * sd - width) / width)
        high = round((prior.mean + reach) / width)
        fan, child, chance = _spread(live / width - low, sd / width, high - low + 1)
        fan = np.concatenate([np.zeros(len(reward) - len(live), np.int64), fan])
        layers.append(Layer(counts[k - 1], reward, fan, child, chance))
        reward = width * np.arange(low, high + 1)
    return [*layers, leaves(counts[-1], reward)], width


@compiled
def _spread(sources: Floats, sd: float, size: int) -> tuple[Ints, Ints, Floats]:
    """Step from each source to lattice points 0 to `size - 1`, keeping the mean and variance."""
    reach = int(4.2 * sd + 1) if sd >= 0.7 else 1
    fan = np.zeros(len(sources), np.int64)
    child = np.zeros(len(sources) * (2 * reach + 1), np.int64)
    chance = np.zeros(len(child))
    edges = 0
    for source in range(len(sources)):
        nearest = int(np.rint(sources[source]))
        offset, start, total = sources[source] - nearest, edges, 0.0
        moment = max(abs(offset), sd * sd + offset * offset)
        for point in range(max(0, nearest - reach), min(size, nearest + reach + 1)):
            jump = point - nearest
            if sd >= 0.7:
                weight = np.exp(-0.5 * ((jump - offset) / sd) ** 2)
            else:
                weight = (moment + jump * offset) / 2 if jump else 1 - moment
            child[edges], chance[edges] = point, weight
            edges, total = edges + 1, total + weight
        for edge in range(start, edges):
            chance[edge] /= total
        fan[source] = edges - start
    return fan, child[:edges], chance[:edges]


def join(arm: Node, layers: list[Layer], width: float) -> Chain:
    sizes = [len(layer.reward) for layer in layers]
    counts = [layer.taken for layer in layers]
    paid = [float(arm.cost_of(count)) for count in counts]
    reward = np.concatenate([layer.reward for layer in layers])
    return Chain(
        reward=reward,
        taken=np.repeat(counts, sizes),
        paid=np.repeat(paid, sizes),
        due=np.repeat([*paid[1:], paid[-1]], sizes),
        earns=reward * np.repeat(np.diff(counts, append=counts[-1]), sizes),
        layer=np.repeat(np.arange(len(layers)), sizes),
        first=np.concatenate([[0], *(layer.fan for layer in layers)]).cumsum(),
        child=np.concatenate(
            [a.child + end for a, end in zip(layers, np.cumsum(sizes), strict=True)]
        ),
        chance=np.concatenate([layer.chance for layer in layers]),
        width=float(width),
    )


def _from_states(arm: Node, prior: States) -> Chain:
    steps, chance, earns = arm.steps(), [], []
    for step in steps:
        outcomes = prior.states[step.state].outcomes if step.successors else ()
        total = sum(outcome.probability for outcome in outcomes)
        chance += [outcome.probability / total for outcome in outcomes]
        earns.append(sum(outcome.probability / total * outcome.reading for outcome in outcomes))
    return Chain(
        reward=np.array([prior.states[step.state].reward for step in steps], np.float64),
        taken=np.array([step.count for step in steps]),
        paid=np.array([step.paid for step in steps], np.float64),
        due=np.array([step.due for step in steps], np.float64),
        earns=np.array(earns, np.float64),
        layer=np.arange(len(steps)),
        first=np.cumsum([0, *(len(step.successors) for step in steps)]),
        child=np.array([child for step in steps for child in step.successors], np.int64),
        chance=np.array(chance, np.float64),
        width=0.0,
    )
