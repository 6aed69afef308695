"""The orienteering problem on a table of distances, as the public `orienteer`."""

import math
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from planner.tours.exact import exact_tour
from planner.tours.search import search_tour
from planner.tours.space import Floats, Tabled, dense
from runtime.errors import InputError

EXACT_PLACES = 18
DEFAULT_EFFORT = 8.0


def orienteer(
    distances: ArrayLike,
    prizes: ArrayLike,
    limit: float,
    closed: bool = False,
    seconds: float | None = None,
    seed: int = 0,
) -> list[int]:
    """Return a tour `[0, i, j, …]` no longer than `limit`, with as much prize as can be found.

    `distances[i][j]` is from `i` to `j`. It may be asymmetric, zero or infinite, and need not obey
    the triangle inequality. A `closed` tour also pays the way back to 0, which is not listed again.

    Up to 18 places the tour is the best there is. Beyond that a search runs for `seconds`, not
    counting a first compile, or else for a set number of steps, so that `seed` fixes the result.
    """
    table, gains = _numbers(distances, "distances"), _numbers(prizes, "prizes")
    _check(table, gains, limit, seconds, seed)
    space = Tabled(table, closed)
    if len(table) <= EXACT_PLACES:
        return [0, *exact_tour(dense(space), gains, float(limit))]
    return [0, *search_tour(space, gains, float(limit), int(seed), DEFAULT_EFFORT, seconds)]


def _numbers(values: ArrayLike, name: str) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from None


def _check(table: Floats, prizes: Floats, limit: object, seconds: object, seed: object) -> None:
    if table.ndim != 2 or not 0 < table.shape[0] == table.shape[1]:
        raise InputError(
            f"distances must be a square table, start first, not of shape {table.shape}"
        )
    if prizes.shape != table.shape[:1]:
        raise InputError(
            f"give one prize for each of the {len(table)} places, the start included:"
            f" prizes has shape {prizes.shape}"
        )
    if not table.min() >= 0:
        i, j = np.argwhere(~(table >= 0))[0]
        raise InputError(f"distances[{i}][{j}] is {table[i, j]}: give 0 or more, or inf for no way")
    if not np.isfinite(prizes).all():
        i = np.flatnonzero(~np.isfinite(prizes))[0]
        raise InputError(f"prizes[{i}] is {prizes[i]}, not a finite number")
    if not (isinstance(limit, Real) and float(limit) >= 0):
        raise InputError(f"limit must be a number from 0 up, not {limit!r}")
    if not (seconds is None or (isinstance(seconds, Real) and 0 <= float(seconds) < math.inf)):
        raise InputError(f"seconds must be None or a finite number from 0 up, not {seconds!r}")
    if not (isinstance(seed, Integral) and int(seed) >= 0):
        raise InputError(f"seed must be a whole number from 0 up, not {seed!r}")
