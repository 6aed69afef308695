"""From stored rules to the windows of reward that kernels use."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from planner.stated.arms import prior_of
from planner.stated.chains import Chain, Floats
from runtime.node.lookup import MAX_HEAD, last_check
from runtime.node.rule import KNOTS, OPEN, edge
from runtime.priors import States
from runtime.spec import Node
from runtime.stated.rules import BandRule, TableRule

Rule = BandRule | TableRule


def windows_of(
    rules: Sequence[Rule], unit: float, arm: Node, chain: Chain, levels: Floats
) -> tuple[Floats, Floats]:
    """Return each rule's windows as `[rule, column, layer]`. Rule 0 is added, for a skip."""
    counts, prior = layer_counts(chain), prior_of(arm)
    shape = (len(rules) + 1, len(levels), len(counts))
    low, high = np.full(shape, np.inf), np.full(shape, -np.inf)
    for number, rule in enumerate(rules, start=1):
        if isinstance(rule, TableRule):
            low[number, :, list(rule.steps)], high[number, :, list(rule.steps)] = -np.inf, np.inf
            continue
        assert not isinstance(prior, States)
        checks = int(np.searchsorted(counts, rule.limit)) - 1
        centre = np.maximum(levels[:, None] if rule.follows else -np.inf, [[rule.anchor]])
        head = prior.weight * (prior.mean - centre)
        slip = head - unit * np.round(np.clip(head / unit, -MAX_HEAD, MAX_HEAD))
        basis, pull = shares(last_check(rule.limit))[:checks], prior.weight + counts[1 : checks + 1]
        bottom, top = np.ceil(basis @ rule.lows - 1e-9), np.floor(basis @ rule.highs + 1e-9)
        bottom, top = np.where(bottom > -OPEN, bottom, -np.inf), np.where(top < OPEN, top, np.inf)
        low[number, :, 0], high[number, :, 0] = -np.inf, np.inf
        low[number, :, 1 : checks + 1] = centre + (unit * (bottom - 0.5) + slip) / pull
        high[number, :, 1 : checks + 1] = centre + (unit * (top + 0.5) + slip) / pull
    return low, high


def layer_counts(chain: Chain) -> Floats:
    counts = np.zeros(chain.layer[-1] + 1)
    counts[chain.layer] = chain.taken
    return counts


@lru_cache
def shares(last: int) -> Floats:
    """Return `[check, knot]`: each knot's share in an edge, by the node's own interpolation."""
    knots = [tuple(int(k == j) for j in range(KNOTS)) for k in range(KNOTS)]
    return np.array([[edge(k, last, check) for k in knots] for check in range(last + 1)])
