"""A good tour of many stops."""

import numpy as np

from planner.tours.space import Floats, Space, length


def search_tour(space: Space, prizes: Floats, limit: float, seed: int, effort: float) -> list[int]:
    """Insert stops by prize per added cost, while they fit."""
    path = [0, 0]
    waiting = np.flatnonzero(prizes[1:] > 0) + 1
    while len(waiting):
        origins, targets = np.array(path[:-1])[:, None], np.array(path[1:])[:, None]
        added = space.between(origins, waiting) + space.between(waiting, targets)
        added -= space.between(origins, targets)
        least = added.min(axis=0)
        fits = least <= limit - length(space, path[1:-1])
        if not fits.any():
            break
        pick = int(np.where(fits, least / prizes[waiting], np.inf).argmin())
        path.insert(int(added[:, pick].argmin()) + 1, int(waiting[pick]))
        waiting = np.delete(waiting, pick)
    return path[1:-1]
