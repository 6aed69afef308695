"""An exact Kalman filter for one group of nodes.

The state stacks one vector for each time scale. Within a query only the covariance of the levels is
conditioned, a row at a time, as in a Cholesky factorisation. `close` then moves the whole state in
one matrix product.
"""

import math

import numpy as np

from runtime.fitted.rules import Floats, Group, Model, unpack

# Keeps every covariance well conditioned when a node is constant or copies another.
NUGGET = 1e-9


def wave_terms(times_s: Floats, periods_s: tuple[float, ...]) -> Floats:
    """Return `[time, term]`: the cosine of each period, and then the sines."""
    angles = 2 * np.pi * (times_s[:, None] / np.array(periods_s) % 1)
    return np.hstack([np.cos(angles), np.sin(angles)])


def covariance(part: bytes, size: int) -> Floats:
    table = unpack(part, size)
    matrix = table[1:].T @ table[1:] + np.diag(table[0] ** 2)
    conditioned: Floats = matrix + NUGGET * (1 + matrix.diagonal().max()) * np.eye(size)
    return conditioned


def drift_mixes(scales: Floats) -> Floats:
    """Return `[drift, scale, scale]`: how each drift of unit variance lies in the state.

    A rough drift decays at one scale. A smooth one is the difference of two that share their
    shocks, which gives it momentum without making the state any larger.
    """
    count = len(scales)
    signs = np.vstack([np.eye(count), np.diff(np.eye(count), axis=0)])
    mixes = signs[:, :, None] * signs[:, None, :] / np.add.outer(1 / scales, 1 / scales)
    scaled: Floats = mixes / mixes.sum(axis=(1, 2), keepdims=True)
    return scaled


class Kalman:
    """After `open`, `levels` and `variances` follow each `read`. `usual` is the calendar's mean."""

    def __init__(self, model: Model, group: Group) -> None:
        self.nodes = np.array(group.nodes)
        self._size = size = len(group.nodes)
        self._periods_s = model.periods_s
        self._scales_s = np.array(model.scales_s)
        self._means = np.array(group.means)
        self._waves = unpack(group.waves, size)
        noise, *drifts = (covariance(part, size) for part in group.parts)
        self.stationary = sum(drifts, noise)
        self._noise = noise
        self._blind_links = np.einsum("dab,dij->ibj", drift_mixes(self._scales_s), drifts)
        count = len(self._scales_s)
        self._state = np.zeros((count, size))
        # How far readings have brought the state's covariance below its stationary one.
        self._learned = np.zeros((count, size, count, size))
        self._rows = np.empty((size, size))
        self.read_order: list[int] = []
        self._surprises: list[float] = []

    def open(self, at_s: float, elapsed_s: float) -> None:
        """Let time pass, and forecast the levels at `at_s`."""
        kept = np.exp(-elapsed_s / self._scales_s)
        self._state *= kept[:, None]
        self._learned *= np.outer(kept, kept)[:, None, :, None]
        self._links = self._blind_links - self._learned.sum(axis=0)
        self._forecast = self._links.sum(axis=1) + self._noise
        self.usual = self._means + wave_terms(np.array([at_s]), self._periods_s)[0] @ self._waves
        self.levels = self.usual + self._state.sum(axis=0)
        self.variances = self._forecast.diagonal().copy()
        self.read_order, self._surprises = [], []

    def covariances(self, column: int) -> Floats:
        """Return the covariance of every node's level with this one's."""
        rows = self._rows[: len(self.read_order)]
        result: Floats = self._forecast[column] - rows[:, column] @ rows
        return result

    def among(self, columns: list[int]) -> Floats:
        rows = self._rows[: len(self.read_order), columns]
        result: Floats = self._forecast[columns][:, columns] - rows.T @ rows
        return result

    def sd(self, column: int) -> float:
        return math.sqrt(max(self.variances.item(column), NUGGET))

    def widen(self, column: int, variance: float) -> None:
        """Allow that a node has jumped. If none has been read yet, all may have jumped together."""
        jump = np.zeros((self._size, self._size))
        if not self.read_order:
            jump += variance / 2
        jump[column, column] = variance
        scale = len(self._state) // 2
        self._learned[scale, :, scale] -= jump
        self._links[:, scale] += jump
        self._forecast += jump
        self.variances += jump.diagonal()

    def read(self, column: int, level: float) -> None:
        sd = self.sd(column)
        surprise = (level - self.levels.item(column)) / sd
        row = self.covariances(column) / sd
        row[column] = sd
        self._rows[len(self.read_order)] = row
        self.read_order.append(column)
        self._surprises.append(surprise)
        self.levels += surprise * row
        self.variances -= row * row

    def close(self) -> None:
        """Carry what this query read into the state."""
        if not (count := len(self.read_order)):
            return
        factor = np.tril(self._rows[:count, self.read_order].T)
        gains = np.linalg.inv(factor) @ self._links[self.read_order].reshape(count, -1)
        self._state += (self._surprises @ gains).reshape(self._state.shape)
        self._learned += (gains.T @ gains).reshape(self._learned.shape)
