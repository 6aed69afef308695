"""Rules that a node can run, fitted to the optimal policy's decisions in one situation."""

from typing import NamedTuple

import numpy as np

from planner.compiled import compiled
from planner.stated.arms import prior_of
from planner.stated.chains import Chain, Floats, Ints
from planner.stated.kernels import NEVER, flow
from planner.stated.windows import Rule, layer_counts, shares
from runtime.node.rule import KNOTS, OPEN
from runtime.priors import States
from runtime.spec import Node
from runtime.stated.rules import BandRule, TableRule

# A band ends where fewer visits than this would read on, which caps what a lost reply can cost.
RARE = 1e-3
_SMOOTH = 1e-11 * np.diff(np.eye(KNOTS), axis=0).T @ np.diff(np.eye(KNOTS), axis=0)


class Draft(NamedTuple):
    """A band around `centre`, whose knots are still real numbers, infinite for an open side.

    `worth` is what reading on in each state adds to a visit's value.
    """

    checks: int
    centre: float
    follows: bool
    knots: Floats
    worth: Floats


def rules_like(
    arm: Node, chain: Chain, advantages: Floats, levels: Floats | None, floor: float
) -> tuple[list[Rule], float]:
    """Return rules that imitate the optimum in some cells, from `[cell, state]`, and their unit.

    Each band comes as it stands and, given the cells' `levels`, following the level to beat.
    """
    prior, counts = prior_of(arm), layer_counts(chain)
    hulls = [(*_hull(chain, row), row) for row in np.ascontiguousarray(advantages)]
    if isinstance(prior, States):
        steps = (np.flatnonzero((reach > 0) & (row > 0)).tolist() for _, _, reach, row in hulls)
        return list(dict.fromkeys(TableRule(tuple(each)) for each in steps)), 1.0
    rules: list[Rule] = []
    drafts, pull = [], prior.weight + counts
    for cell, (edges, weight, reach, advantage) in enumerate(hulls):
        checks = int(np.count_nonzero(weight > (RARE if chain.width else RARE / 10))) - 1
        if checks < 1:
            rules.append(BandRule(1))
            continue
        used, last = slice(1, checks + 1), edges[:, :, checks]
        # Where the chain ends, the band should too: the forecast cannot follow a visit past it.
        worth = reach * np.where(advantage > NEVER / 2, advantage, -1e-3 * advantage.max())
        centres = [(round(float(np.average(last[0], weights=1.001 - last[1])), 2), False)]
        for centre, follows in centres + ([] if levels is None else [(levels[cell], True)]):
            knots = _fit(edges[:, :, used], weight[used], pull[used], centre)
            drafts.append(Draft(checks, centre, follows, knots, worth))
    sizes = [np.abs(d.knots[np.isfinite(d.knots)]).max(initial=0.0) for d in drafts]
    size = float(np.median([s for s in sizes if s] or [1.0]))
    lean = prior.weight * max((abs(prior.mean - d.centre) for d in drafts), default=0.0)
    unit = float(f"{max(size / 100, lean / 8000, 1e-6):.2g}")
    for checks, centre, follows, rough, worth in drafts:
        whole = np.clip(np.round(rough / unit + [[0.25], [-0.25]]), -OPEN, OPEN).astype(np.int64)
        head = prior.weight * (prior.mean - centre) / unit
        gathered = _gather(chain, worth, pull[: checks + 1] / unit, centre, round(head) - head)
        _polish(whole, shares(checks - 1), gathered)
        lows, highs = map(tuple, whole.tolist())
        anchor = floor if follows else centre
        rules.append(BandRule(int(counts[checks + 1]), anchor, follows, lows, highs))
    return list(dict.fromkeys(rules)), unit


def _fit(edges: Floats, weight: Floats, pull: Floats, centre: float) -> Floats:
    """Return `[side, knot]` by least squares, each check weighted by what is at stake there."""
    (position, is_open, stake), basis = edges, shares(len(weight) - 1)
    stake = stake / pull**2
    stake = stake / (stake.max(axis=1, keepdims=True) + 1e-300) + 1e-4 * weight + 1e-6
    weighted = basis.T * stake[:, None]
    evidence = ((position - centre) * pull)[:, :, None]
    knots: Floats = np.linalg.solve(weighted @ basis + _SMOOTH, weighted @ evidence)[:, :, 0]
    return np.where(is_open.all(axis=1, keepdims=True), [[-np.inf], [np.inf]], knots)


@compiled
def _gather(chain: Chain, worth: Floats, stretch: Floats, centre: float, slip: float) -> Floats:
    """Return `[check, p]`: the worth of the states whose position in a band is below `p - OPEN`."""
    below = np.zeros((len(stretch) - 1, 2 * OPEN + 2))
    for u in range(1, len(worth)):
        layer = chain.layer[u]
        if layer < len(stretch) and worth[u] != 0.0:
            middle = (chain.reward[u] - centre) * stretch[layer] + slip + 0.5
            half = chain.width * stretch[layer] / 2
            first = int(np.floor(max(-OPEN, min(OPEN, middle - half))))
            last = int(np.floor(max(-OPEN, min(OPEN, middle + half))))
            for position in range(first, last + 1):
                below[layer - 1, position + OPEN + 1] += worth[u] / (last - first + 1)
    for check in range(len(below)):
        for p in range(1, 2 * OPEN + 2):
            below[check, p] += below[check, p - 1]
    return below


@compiled
def _polish(knots: Ints, basis: Floats, below: Floats) -> None:
    """Move whole knots while the band takes in more worth.

    Least squares takes too wide and too narrow to cost alike, and with energy to spare they do not.
    """
    best, stride = _enclosed(knots, basis, below), 16
    while stride:
        before = best
        for move in range(4 * KNOTS):
            side, knot = move % 2, move // 4
            was = knots[side, knot]
            knots[side, knot] = max(-OPEN, min(OPEN, was + (stride if move & 2 else -stride)))
            worth = _enclosed(knots, basis, below)
            if worth > best + 1e-12:
                best = worth
            else:
                knots[side, knot] = was
        stride = stride if best > before else stride // 2


@compiled
def _enclosed(knots: Ints, basis: Floats, below: Floats) -> float:
    worth = 0.0
    for check in range(len(below)):
        low, high = OPEN - 1e-9, OPEN + 1e-9
        for knot in range(KNOTS):
            low += basis[check, knot] * knots[0, knot]
            high += basis[check, knot] * knots[1, knot]
        if low <= high:
            worth += below[check, int(high) + 1] - below[check, int(np.ceil(low))]
    return worth


@compiled
def _hull(chain: Chain, advantage: Floats) -> tuple[Floats, Floats, Floats]:
    """Find, layer by layer, the window of rewards in which the optimum reads on.

    Return `[position, is-open or stake, side, layer]`, each layer's chance of reading on, and each
    state's chance of being reached. An edge's stake is how fast value is lost by moving it.
    """
    states, layers = len(advantage), chain.layer[-1] + 1
    shut, reach, go = np.empty(states), np.zeros(states), np.zeros(states)
    for u in range(states):
        shut[u] = -np.inf if advantage[u] > 0 else np.inf
    flow(chain, np.arange(states), shut, -shut, reach, go, np.empty(states, np.int64))
    edges, weight = np.zeros((3, 2, layers)), np.zeros(layers)
    inner, outer = np.full((2, layers), -1), np.full((2, layers), -1)
    reward = chain.reward
    for side in range(2):
        out = 2 * side - 1
        for u in range(states):
            k = chain.layer[u]
            weight[k] += go[u] / 2
            if go[u] > 1e-7 and (
                inner[side, k] < 0 or out * (reward[u] - reward[inner[side, k]]) > 0
            ):
                inner[side, k] = u
        for u in range(states):
            k = chain.layer[u]
            last, near = inner[side, k], outer[side, k]
            beyond = last >= 0 and advantage[u] <= 0 and out * (reward[u] - reward[last]) > 1e-9
            if beyond and (near < 0 or out * (reward[u] - reward[near]) < 0):
                outer[side, k] = u
        for k in range(layers):
            last, near = inner[side, k], outer[side, k]
            if near < 0:
                edges[0, side, k], edges[1, side, k] = reward[last] + out * 0.25, 1.0
            else:
                part = advantage[last] / (advantage[last] - advantage[near]) if chain.width else 0.5
                edges[0, side, k] = reward[last] + part * (reward[near] - reward[last])
                slope = (
                    min(1.0, advantage[last] - advantage[near]) / (reward[near] - reward[last]) ** 2
                )
                edges[2, side, k] = (reach[last] + reach[near]) * slope
    return edges, weight, reach
