"""The fixed order: each node is the one that adds most to the past top, for its cost."""

import numpy as np

from planner.fitted.cleaning import mean_of
from runtime.fitted.rules import Floats

MAX_CELLS = 400_000
# Past this many nodes the gains are too small to tell apart, so the rest go by their means.
MAX_GREEDY = 150


def greedy_order(scores: Floats, top: int, costs: Floats) -> tuple[list[int], Floats]:
    """Return the order for `scores[row, node]`, and what each node added when its turn came."""
    sample = scores[:: 1 + scores.size // MAX_CELLS] if len(scores) > 400 else scores
    lifts = sample - np.nanmin(sample, axis=1, keepdims=True)
    means, lifts = mean_of(lifts, 0), np.nan_to_num(lifts)
    weights = 1 / (costs + 1e-3 * costs.mean() + 1e-300)
    weights /= weights.max()
    leaders, gains = np.zeros((len(lifts), top)), np.zeros(len(costs))
    order: list[int] = []
    for _ in range(min(len(costs), MAX_GREEDY)):
        added = np.maximum(lifts - leaders[:, :1], 0).mean(axis=0) + 1e-9 * means
        added[order] = -1
        order.append(node := int((added * weights).argmax()))
        gains[node] = added[node]
        leaders[:, 0] = np.maximum(leaders[:, 0], lifts[:, node])
        leaders.sort(axis=1)
    placed = set(order)
    return order + [node for node in np.argsort(-means).tolist() if node not in placed], gains
