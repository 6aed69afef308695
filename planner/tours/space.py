"""Distances among a start (place 0) and some stops, from a table or from positions."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from runtime.geometry import metres

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Tabled:
    """`costs[i, j]` is from `i` to `j`, and infinite where there is no way."""

    costs: Floats
    closed: bool

    def __len__(self) -> int:
        return len(self.costs)

    def between(self, origins: ArrayLike, targets: ArrayLike) -> Floats:
        """Return the costs of broadcast pairs. An open tour gets home for nothing."""
        costs: Floats = self.costs[np.asarray(origins), np.asarray(targets)]
        return costs if self.closed else np.where(np.equal(targets, 0), 0.0, costs)

    def among(self, places: Indices) -> "Tabled":
        return replace(self, costs=self.costs[np.ix_(places, places)])


@dataclass(frozen=True, eq=False)
class Placed:
    """Cartesian `points`, joined by straight lines or, on the globe, by great circles."""

    points: Floats
    globe: bool
    per_metre: float
    closed: bool

    def __len__(self) -> int:
        return len(self.points)

    def between(self, origins: ArrayLike, targets: ArrayLike) -> Floats:
        """Return the costs of broadcast pairs. An open tour gets home for nothing."""
        ends = self.points[np.asarray(origins)], self.points[np.asarray(targets)]
        costs = metres(*ends, self.globe) * self.per_metre
        return costs if self.closed else np.where(np.equal(targets, 0), 0.0, costs)

    def among(self, places: Indices) -> "Placed":
        return replace(self, points=self.points[places])


Space = Tabled | Placed


def dense(space: Space) -> Floats:
    """Return the whole table, with the way home in column 0."""
    places = np.arange(len(space))
    return np.ascontiguousarray(space.between(places[:, None], places))


def length(space: Space, stops: ArrayLike) -> float:
    """Return a tour's cost, the way home included, added up in the order that it is paid."""
    path = np.concatenate([[0], np.asarray(stops, dtype=np.intp), [0]])
    return float(np.cumsum(space.between(path[:-1], path[1:]))[-1]) if len(path) > 2 else 0.0
