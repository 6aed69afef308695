"""Tail chances and mean excesses, tabulated so that a whole roster takes one look-up."""

from collections.abc import Callable

import numpy as np

from runtime.fitted.rules import Floats

_look_up: Callable[[Floats, Floats, Floats], Floats] = np.interp


class Tail:
    """A symmetric distribution of unit variance, given by its density up to a constant."""

    def __init__(self, density: Callable[[Floats], Floats], extent: float) -> None:
        self._at = np.sinh(np.linspace(-1, 1, 1601) * np.arcsinh(extent))
        mass = density(self._at)
        above = self._integral(mass)
        self._chance = np.maximum(above / above[0], 1e-300)
        self._loss = np.maximum(self._integral(self._chance), 1e-300)

    def chance(self, gap: Floats) -> Floats:
        """Return P(Z > gap)."""
        return _look_up(gap, self._at, self._chance)

    def loss(self, gap: Floats) -> Floats:
        """Return E[max(Z - gap, 0)]."""
        return _look_up(gap, self._at, self._loss)

    def gap_at(self, loss: Floats) -> Floats:
        """Invert `loss`."""
        return _look_up(loss, self._loss[::-1], self._at[::-1])

    def quantile(self, share: Floats) -> Floats:
        return _look_up(1 - share, self._chance[::-1], self._at[::-1])

    def _integral(self, values: Floats) -> Floats:
        slices = (values[1:] + values[:-1]) / 2 * np.diff(self._at)
        return np.append(np.cumsum(slices[::-1])[::-1], 0.0)


NORMAL = Tail(lambda z: np.exp(-z * z / 2), 12.0)
# Student's t with six degrees of freedom: real sensors spike far more often than a normal allows.
HEAVY = Tail(lambda z: (1 + z * z / 4) ** -3.5, 1e4)
