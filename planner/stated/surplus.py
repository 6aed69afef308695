"""The paper's Q_i: what one node earns alone, when choosing it costs λ and energy has a price."""

import math
from functools import lru_cache

import numpy as np

from planner.compiled import compiled
from planner.stated.chains import Chain, Floats, Ints, chain_for, counts_to, learning_depth
from planner.stated.extremes import true_ramp
from planner.stated.kernels import look_ahead
from planner.stated.problem import Problem
from runtime.priors import Dirichlet, Normal, States, extent
from runtime.spec import Node

STEP = 1 / 48
POINTS = 289
OFFSETS = STEP * np.arange(POINTS)
# Beyond these depths one more reading is taken to reveal the true value.
NORMAL_DEPTH = 256
CHAIN_DEPTH = 83
CROWD_DEPTH = 25
CROWD = 200
BETA_POINTS = 65


def surplus(
    problem: Problem,
    levels: Floats,
    sense_price: float,
    travel_price: float = 0.0,
    nodes: Ints | None = None,
    proven: bool = True,
) -> Floats:
    """Return Q as `[node, λ]`, for all nodes or those given. A visit also pays for its toll.

    With `proven`, every approximation errs upward, so that the result can be used in a bound.
    """
    nodes = np.arange(len(problem.arms)) if nodes is None else nodes
    means, sds, depths = problem.means[nodes], problem.sds[nodes], problem.depths[nodes]
    values = np.maximum(0.0, means[:, None] - levels)
    tolls = travel_price * np.where(depths > 0, problem.costs.tolls[nodes], 0.0)
    entry = sense_price * problem.first_costs[nodes] + tolls
    gap = np.abs(means - np.clip(means, levels.min(), levels.max()))
    worthwhile = (depths > 0) & ((np.hypot(sds, gap) - gap) / 2 > entry)
    grain, deepest = (0.01, CHAIN_DEPTH) if len(means) <= CROWD else (0.06, CROWD_DEPTH)
    known: dict[tuple[Node, int], Floats] = {}
    for row in np.flatnonzero(worthwhile):
        arm, depth = key = problem.arms[nodes[row]], int(depths[row])
        if key not in known:
            if isinstance(arm.prior, Normal):
                known[key] = _normal_visit(arm, arm.prior, depth, levels, sense_price, grain)
            else:
                known[key] = _chain_visit(arm, depth, deepest, levels, sense_price, proven)
        values[row] = np.maximum(values[row], known[key] - tolls[row])
    return values


def _normal_visit(
    arm: Node, prior: Normal, depth: int, levels: Floats, price: float, grain: float
) -> Floats:
    """Q of a visit that does begin. Noise and price are rounded down, to share tables."""
    weight, rate = _round_down(prior.weight, grain), _round_down(price / prior.sd, grain)
    excess = _normal_table(arm.cost, min(depth, NORMAL_DEPTH), depth > NORMAL_DEPTH, weight, rate)
    ahead = prior.mean - levels
    visit = np.maximum(ahead, 0.0) + prior.sd * np.interp(np.abs(ahead) / prior.sd, OFFSETS, excess)
    return visit - price * arm.cost[0]


def _round_down(x: float, grain: float) -> float:
    return math.exp(grain * math.floor(math.log(x) / grain)) if x > 0 else 0.0


@lru_cache(maxsize=20_000)
def _normal_table(
    cost: tuple[float, ...], depth: int, goes_deeper: bool, weight: float, rate: float
) -> Floats:
    counts, charges = _optimistic_steps(cost, depth)
    known = np.append(0.0, counts[1:] / (weight + counts[1:]))
    sds = np.sqrt(np.diff(known, append=1.0 if goes_deeper else known[-1]))
    return _normal_excess(sds, rate * np.append(0.0, charges[1:]))


@lru_cache(maxsize=256)
def _optimistic_steps(cost: tuple[float, ...], depth: int) -> tuple[Ints, Floats]:
    """Return the checkpoints, and a charge for leaving each that no policy could undercut.

    A policy may stop between checkpoints. So a step shows all of its readings but charges for
    the first alone, and the rest are charged with the next step.
    """
    counts, arm = counts_to(depth), Node("arm", cost=cost)
    return np.array(counts), np.diff([arm.cost_of(count + 1) for count in counts], prepend=0.0)


@compiled
def _ramp(x: float, sd: float) -> float:
    """Return E(sd·Z − x)⁺ for a standard normal Z."""
    t = x / sd
    return sd * math.exp(-t * t / 2) / math.sqrt(2 * math.pi) - x * math.erfc(t / math.sqrt(2)) / 2


@compiled
def _normal_excess(sds: Floats, charges: Floats) -> Floats:
    """Return, by distance from λ, what a visit adds to `max(0, mean − λ)` when the prior sd is 1.

    Step k moves the estimate by a normal of `sds[k]`. Values between grid points are read off
    straight lines and integrated exactly, which overstates a convex function.
    """
    excess, ramps = np.zeros(POINTS), np.zeros(2 * POINTS + 1)
    support = 0
    for k in range(len(sds) - 1, -1, -1):
        sd = max(sds[k], 1e-12)
        if k and support == 0 and 0.4 * sd <= charges[k]:
            continue
        reach = min(2 * POINTS - 1, int(6.5 * sd / STEP) + 1)
        for i in range(len(ramps)):
            ramps[i] = _ramp(i * STEP, sd) if i <= reach + 1 else 0.0
        ahead = ramps[:POINTS] - charges[k]
        for jump in range(-reach, reach + 1):
            d = abs(jump)
            before = ramps[d - 1] if d else ramps[1] + STEP
            weight = (before - 2 * ramps[d] + ramps[d + 1]) / STEP
            for i in range(max(0, 1 - support - jump), min(POINTS, support - jump)):
                ahead[i] += weight * excess[abs(i + jump)]
        support = 0
        for i in range(POINTS):
            excess[i] = max(0.0, ahead[i])
            if excess[i] > 0:
                support = i + 1
    return excess


def _chain_visit(
    arm: Node, depth: int, deepest: int, levels: Floats, price: float, proven: bool
) -> Floats:
    reach = learning_depth(arm, min(depth, deepest))
    chain = chain_for(arm, reach, round_up=proven)
    charges, last_gasp = chain.due - chain.paid, np.zeros((0, 0))
    if proven and not isinstance(arm.prior, States):
        charges = _optimistic_steps(arm.cost, reach)[1][chain.layer]
        if isinstance(arm.prior, Dirichlet) and arm.prior.sd and depth > reach:
            last_gasp = _revealed(chain, arm.prior, levels, price * charges[-1])
    values = np.maximum(0.0, chain.reward[:, None] - levels)
    unread, afford = values[0].copy(), np.ones(len(charges) + 1, np.int64)
    advantage = look_ahead(chain, values, -price * charges, afford, last_gasp, True)[0]
    visit: Floats = unread + advantage
    return visit


def _revealed(chain: Chain, prior: Dirichlet, levels: Floats, charge: float) -> Floats:
    """Bound, in each last state, the worth of paying `charge` to learn the true value.

    The true value is at its most spread when all readings are the lowest or the highest, which
    makes it a beta. Its ramp is convex in the mean and in λ, so straight lines overstate it.
    """
    last, (low, high) = chain.taken == chain.taken[-1], extent(prior)
    table = _beta_ramps(_round_down(prior.weight + chain.taken[-1], 0.06))
    mean, level = (
        _blend((x - low) / (high - low) * (len(table) - 1), len(table))
        for x in (chain.reward[last], levels)
    )
    worth = np.empty((len(last), len(levels)))
    worth[last] = (high - low) * (mean @ table @ level.T) + np.maximum(0.0, low - levels) - charge
    return worth


@lru_cache(maxsize=256)
def _beta_ramps(weight: float) -> Floats:
    """Return E(X − λ)⁺ as `[mean, λ]`, both from 0 to 1, for a beta worth `weight` readings."""
    grid = np.linspace(0.0, 1.0, BETA_POINTS)
    inner = [
        true_ramp(Dirichlet((0.0, 1.0), (weight * (1 - m), weight * m)), grid) for m in grid[1:-1]
    ]
    return np.array([0 * grid, *inner, 1 - grid])


def _blend(places: Floats, size: int) -> Floats:
    """Return `[place, point]`: the weights that interpolate between whole points."""
    gaps = np.clip(places, 0, size - 1)[:, None] - np.arange(size)
    weights: Floats = np.maximum(0.0, 1 - np.abs(gaps))
    return weights
