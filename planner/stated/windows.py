"""Between stored rules and the windows of reward that kernels use, in both directions."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from planner.compiled import compiled
from planner.stated.arms import prior_of
from planner.stated.chains import Chain, Floats
from planner.stated.kernels import flow
from runtime.node.lookup import MAX_HEAD, last_check
from runtime.node.rule import KNOTS, OPEN, edge, knot_checks
from runtime.priors import States
from runtime.spec import Node
from runtime.stated.rules import BandRule, TableRule

# A band ends where fewer visits than this would read on, which caps what a lost reply can cost.
RARE = 1e-3
Rule = BandRule | TableRule


class Draft(NamedTuple):
    """A band whose knots are still real numbers, infinite for an open side."""

    limit: int
    anchor: float
    follows: bool
    knots: Floats


def windows_of(
    rules: Sequence[Rule], unit: float, arm: Node, chain: Chain, levels: Floats
) -> tuple[Floats, Floats]:
    """Return each rule's windows as `[rule, column, layer]`. Rule 0 is added, for a skip."""
    counts = _layer_counts(chain)
    shape = (len(rules) + 1, len(levels), len(counts))
    low, high = np.full(shape, np.inf), np.full(shape, -np.inf)
    prior = prior_of(arm)
    for number, rule in enumerate(rules, start=1):
        if isinstance(rule, TableRule):
            low[number, :, list(rule.steps)], high[number, :, list(rule.steps)] = -np.inf, np.inf
            continue
        assert not isinstance(prior, States)
        checks = int(np.searchsorted(counts, rule.limit)) - 1
        checks = min(checks, len(counts) - 1)
        centre = (np.maximum(levels, rule.anchor) if rule.follows else np.array([rule.anchor]))[
            :, None
        ]
        head = prior.weight * (prior.mean - centre)
        slip = head - unit * np.round(np.clip(head / unit, -MAX_HEAD, MAX_HEAD))
        basis, pull = _basis(last_check(rule.limit))[:checks], prior.weight + counts[1 : checks + 1]
        bottom, top = np.ceil(basis @ rule.lows - 1e-9), np.floor(basis @ rule.highs + 1e-9)
        bottom, top = np.where(bottom > -OPEN, bottom, -np.inf), np.where(top < OPEN, top, np.inf)
        low[number, :, 0], high[number, :, 0] = -np.inf, np.inf
        low[number, :, 1 : checks + 1] = centre + (unit * (bottom - 0.5) + slip) / pull
        high[number, :, 1 : checks + 1] = centre + (unit * (top + 0.5) + slip) / pull
    return low, high


def rules_like(
    arm: Node, chain: Chain, advantages: Floats, levels: Floats | None, floor: float
) -> tuple[list[Rule], float]:
    """Return rules that imitate the optimum in some cells, from `[cell, state]`, and their unit.

    Each band comes as it stands and, given the cells' `levels`, following the level to beat.
    """
    prior, counts = prior_of(arm), _layer_counts(chain)
    tables, drafts = [], []
    for cell, advantage in enumerate(np.ascontiguousarray(advantages)):
        edges, weight, go = _hull(chain, advantage)
        if isinstance(prior, States):
            tables.append(TableRule(tuple(np.flatnonzero(go).tolist())))
            continue
        checks = max(0, int(np.count_nonzero(weight > (RARE if chain.width else RARE / 10))) - 1)
        limit = int(counts[checks + 1])
        if not checks:
            drafts.append(
                Draft(limit, 0.0, False, np.array([[-np.inf], [np.inf]]).repeat(KNOTS, 1))
            )
            continue
        edges, weight = edges[:, :, 1 : checks + 1], weight[1 : checks + 1]
        pull = prior.weight + counts[1 : checks + 1]
        middle = round(float(np.average(edges[0, :, -1], weights=1.001 - edges[1, :, -1])), 2)
        drafts.append(Draft(limit, middle, False, _fit(edges, weight, pull, middle)))
        if levels is not None:
            drafts.append(Draft(limit, floor, True, _fit(edges, weight, pull, levels[cell])))
    if isinstance(prior, States):
        return list(dict.fromkeys(tables)), 1.0
    sizes = [np.abs(d.knots[np.isfinite(d.knots)]).max(initial=0.0) for d in drafts]
    size = float(np.median([s for s in sizes if s] or [1.0]))
    lean = prior.weight * max(abs(prior.mean - draft.anchor) for draft in drafts) if prior.sd else 0
    unit = float(f"{max(size / 100, lean / 8000, 1e-6):.2g}")
    return list(dict.fromkeys(_quantise(draft, unit) for draft in drafts)), unit


def _layer_counts(chain: Chain) -> Floats:
    counts = np.zeros(chain.layer[-1] + 1)
    counts[chain.layer] = chain.taken
    return counts


@lru_cache
def _basis(last: int) -> Floats:
    """Return `[check, knot]`: each knot's share in an edge, by the node's own interpolation."""
    knots = [tuple(int(k == j) for j in range(KNOTS)) for k in range(KNOTS)]
    pairs = np.array([[edge(k, knot_checks(last), c) for k in knots] for c in range(last + 1)])
    shares: Floats = pairs[..., 0] / pairs[..., 1]
    return shares


_SMOOTH = 1e-11 * np.diff(np.eye(KNOTS), axis=0).T @ np.diff(np.eye(KNOTS), axis=0)


def _fit(edges: Floats, weight: Floats, pull: Floats, centre: float) -> Floats:
    """Return `[side, knot]` by least squares, each check weighted by what is at stake there."""
    (position, is_open, stake), basis = edges, _basis(len(weight) - 1)
    stake = stake / pull**2
    stake = stake / (stake.max(axis=1, keepdims=True) + 1e-300) + 1e-4 * weight + 1e-6
    weighted = basis.T * stake[:, None]
    evidence = ((position - centre) * pull)[:, :, None]
    knots: Floats = np.linalg.solve(weighted @ basis + _SMOOTH, weighted @ evidence)[:, :, 0]
    return np.where(is_open.all(axis=1, keepdims=True), [[-np.inf], [np.inf]], knots)


def _quantise(draft: Draft, unit: float) -> BandRule:
    knots = np.clip(np.round(draft.knots / unit + [[0.25], [-0.25]]), -OPEN, OPEN).astype(int)
    lows, highs = map(tuple, knots.tolist())
    return BandRule(draft.limit, draft.anchor, draft.follows, lows, highs)


@compiled
def _hull(chain: Chain, advantage: Floats) -> tuple[Floats, Floats, Floats]:
    """Find, layer by layer, the window of rewards in which the optimum reads on.

    Return `[position, is-open or stake, side, layer]`, each layer's chance of reading on, and each
    state's. An edge's stake is how fast value is lost by moving it.
    """
    states, layers = len(advantage), chain.layer[-1] + 1
    shut, reach, go = np.empty(states), np.empty(states), np.empty(states)
    for u in range(states):
        shut[u] = -np.inf if advantage[u] > 0 else np.inf
    flow(chain, np.arange(states), shut, -shut, reach, go)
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
    return edges, weight, go
