"""Distances between positions, shared by the planner and the executor so that both agree."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

EARTH_RADIUS_M = 6_371_008.8


def points(positions: ArrayLike, globe: bool) -> NDArray[np.float64]:
    """Return Cartesian points in metres, from `x, y[, z]` or, on the globe, `lat, lon`."""
    array = np.asarray(positions, dtype=np.float64)
    if not globe:
        return array
    lat, lon = np.radians(array[..., 0]), np.radians(array[..., 1])
    axes = np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)
    return np.stack([EARTH_RADIUS_M * axis for axis in axes], axis=-1, dtype=np.float64)


def metres(a: NDArray[np.float64], b: NDArray[np.float64], globe: bool) -> NDArray[np.float64]:
    """Return the distances between two broadcastable arrays of `points`."""
    chord: NDArray[np.float64] = np.sqrt(((a - b) ** 2).sum(axis=-1))
    if not globe:
        return chord
    return 2 * EARTH_RADIUS_M * np.arcsin(np.minimum(1.0, chord / (2 * EARTH_RADIUS_M)))
