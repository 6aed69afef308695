"""Proven limits on the prize of any tour."""

import numpy as np

from planner.tours.knapsack import fractional_bound
from planner.tours.space import Floats, Space, dense


def tour_bound(space: Space, prizes: Floats, limit: float) -> float:
    """Charge each stop its cheapest way in."""
    if len(space) > 2000:
        return float(prizes[1:].sum())
    table = dense(space)
    np.fill_diagonal(table, np.inf)
    return fractional_bound(prizes[1:], table.min(axis=0)[1:], limit)
