"""What the station believes about the nodes that history speaks for. Arrays follow the roster."""

import math
from collections.abc import Iterable

import numpy as np

from runtime.fitted.drift import Drift
from runtime.fitted.kalman import NUGGET, Kalman
from runtime.fitted.rules import MAX_LEVEL, Floats, Indices, Model

# A reading further off than this many standard deviations is a jump, not ordinary variation.
JUMP = 4.0
# One this far off, and outside the history, is confirmed and flagged.
SURPRISE = 6.0
# Volatility is a mean of squared surprises, each capped, that starts from this many ordinary ones.
ORDINARY_READINGS = 10.0
CAPPED_SQUARE = 9.0
# What is kept from one query to the next: weather passes in a few, a node's temper in fifty.
SHARED_KEPT = 0.8
NODE_KEPT = 0.98


class Belief:
    """Kalman filters, whose spreads are scaled by how surprising recent readings have been."""

    def __init__(self, model: Model, count: int) -> None:
        self.model = model
        self.levels = np.zeros(count)
        self.variances = np.zeros(count)
        self._filters = [Kalman(model, group) for group in model.groups]
        self._place = {
            node: (kalman, column)
            for kalman, group in zip(self._filters, model.groups, strict=True)
            for column, node in enumerate(group.nodes)
        }
        self.drift = Drift(self._filters, count)
        self._at_s: float | None = None
        self._squares = self._readings = 0.0
        self._node_squares, self._node_readings = np.zeros(count), np.zeros(count)
        self._tempers = np.ones(count)
        for row, at_s in enumerate(model.recent_s):
            readings = (
                (node, level)
                for group in model.groups
                for node, level in zip(group.nodes, group.recent[row], strict=True)
                if level is not None
            )
            self.replay(at_s, readings)

    def covers(self, node: int) -> bool:
        return node in self._place

    def open(self, at_s: float) -> None:
        """Start a query. The model is reversible, so a clock that went back ages the belief too."""
        elapsed_s = 0.0 if self._at_s is None else abs(at_s - self._at_s)
        self._at_s = at_s
        self._squares *= SHARED_KEPT
        self._readings *= SHARED_KEPT
        self._node_squares *= NODE_KEPT
        self._node_readings *= NODE_KEPT
        self._tempers = (ORDINARY_READINGS + self._node_squares) / (
            ORDINARY_READINGS + self._node_readings
        )
        for kalman in self._filters:
            kalman.open(at_s, elapsed_s)
            self._copy(kalman)

    def read(self, node: int, level: float) -> None:
        kalman, column = self._place[node]
        level = max(-MAX_LEVEL, min(MAX_LEVEL, level))
        sd, volatility = kalman.sd(column), self._volatility()
        square = ((level - kalman.levels.item(column)) / sd) ** 2
        # A query's first reading is mostly news of the shared level, which ranks nobody.
        if kalman.read_order:
            capped = min(square, CAPPED_SQUARE * volatility)
            self._squares += capped / self._tempers.item(node)
            self._readings += 1
            self._node_squares[node] += capped / volatility
            self._node_readings[node] += 1
            self.drift.note(square)
        if square > JUMP**2 * volatility:
            kalman.widen(column, sd * sd * (square / (JUMP**2 * volatility) - 1))
        kalman.read(column, level)
        self._copy(kalman)

    def close(self) -> None:
        for kalman in self._filters:
            kalman.close()
        self.drift.close()

    def replay(self, at_s: float, readings: Iterable[tuple[int, float]]) -> None:
        """Take in a past query's (node, level) pairs."""
        self.open(at_s)
        for node, level in readings:
            self.read(node, level)
        self.close()

    def is_surprising(self, node: int, level: float) -> bool:
        """Say whether a level is both far from its forecast and well outside the history."""
        low, high = self.model.usual
        margin = (high - low) / 10
        if low - margin <= level <= high + margin:
            return False
        variance = self.variances.item(node) * self._volatility() * self._tempers.item(node)
        return abs(level - self.levels.item(node)) > SURPRISE * math.sqrt(max(variance, NUGGET))

    def sds(self, nodes: Indices) -> Floats:
        return self._scaled(self.variances[nodes], nodes)

    def reaches(self, nodes: Indices) -> Floats:
        """Return the half-widths of 90% intervals.

        Volatility is learned on the contenders, so it is only half heeded for the rest.
        """
        reaches: Floats = self.model.reach * self.sds(nodes) / self._volatility() ** 0.25
        return reaches

    def gap_sds(self, nodes: Indices, rival: int) -> Floats:
        """Return the standard deviation of each node's level less the rival's."""
        variances = self.variances + self.variances.item(rival)
        if rival in self._place:
            kalman, column = self._place[rival]
            variances[kalman.nodes] -= 2 * kalman.covariances(column)
        return self._scaled(variances[nodes], nodes)

    def scatter(self, nodes: Indices, noise: Floats) -> Floats:
        """Turn independent noise, a row for each unread node, into draws of their levels."""
        matrix = np.zeros((len(nodes), len(nodes)))
        places = [self._place[node] for node in nodes.tolist()]
        for kalman in self._filters:
            rows = [row for row, (owner, _) in enumerate(places) if owner is kalman]
            matrix[np.ix_(rows, rows)] = kalman.among([places[row][1] for row in rows])
        matrix += 1e-6 * (np.abs(matrix).max(initial=0.0) + NUGGET) * np.eye(len(nodes))
        try:
            factor = np.linalg.cholesky(matrix)
        except np.linalg.LinAlgError:
            factor = np.diag(np.sqrt(np.abs(matrix.diagonal())))
        factor *= np.sqrt(self._volatility() * self._tempers[nodes])[:, None]
        draws: Floats = self.levels[nodes, None] + factor @ noise
        return draws

    def _volatility(self) -> float:
        return (ORDINARY_READINGS + self._squares) / (ORDINARY_READINGS + self._readings)

    def _scaled(self, variances: Floats, nodes: Indices) -> Floats:
        return np.sqrt(np.maximum(variances, NUGGET) * (self._volatility() * self._tempers[nodes]))

    def _copy(self, kalman: Kalman) -> None:
        self.levels[kalman.nodes] = kalman.levels
        self.variances[kalman.nodes] = kalman.variances
