"""Noticing that readings have stopped resembling the history."""

from collections.abc import Sequence

import numpy as np

from runtime.fitted.kalman import Kalman
from runtime.spec import Node

# Each measure is a running mean with its own rate. Its limit is in the history's standard
# deviations, and lies beyond what ordinary weather keeps up for that long.
NODE_RATE, NODE_LIMIT = 0.1, 4.0
LEVEL_RATE, LEVEL_LIMIT = 0.02, 2.5
SCATTER_RATE, SCATTER_LIMIT = 0.002, 2.5
LARGEST = 10.0
NAMED = 3


class Drift:
    """Watches each node against the others, the shared level, and the size of the surprises."""

    def __init__(self, filters: Sequence[Kalman], count: int) -> None:
        self._filters = filters
        self._offsets = np.zeros(count)
        self._level = 0.0
        self._square = 1.0
        self._sds = []
        for kalman in filters:
            shared = kalman.stationary.mean()
            own = kalman.stationary.diagonal() - 2 * kalman.stationary.mean(axis=0) + shared
            self._sds.append((np.sqrt(shared), np.sqrt(np.maximum(own, 1e-6 * shared))))

    def note(self, square: float) -> None:
        self._square += SCATTER_RATE * (min(square, LARGEST**2) - self._square)

    def close(self) -> None:
        for kalman, (shared_sd, own_sds) in zip(self._filters, self._sds, strict=True):
            if columns := kalman.read_order:
                anomalies = kalman.levels - kalman.usual
                shared = np.sort(anomalies)[len(anomalies) // 2]
                offsets = np.clip(
                    (anomalies - shared)[columns] / own_sds[columns], -LARGEST, LARGEST
                )
                nodes = kalman.nodes[columns]
                self._offsets[nodes] += NODE_RATE * (offsets - self._offsets[nodes])
                level = max(-LARGEST, min(LARGEST, shared / shared_sd))
                self._level += LEVEL_RATE / len(self._filters) * (level - self._level)

    def describe(self, nodes: Sequence[Node], sign: int) -> str | None:
        """Say in words what has drifted, if anything has."""
        findings = []
        if abs(self._level) > LEVEL_LIMIT:
            findings.append(f"the whole network reads far {_side(sign * self._level)} its history")
        strays = np.flatnonzero(np.abs(self._offsets) > NODE_LIMIT)
        for node in strays[np.argsort(-np.abs(self._offsets[strays]))][:NAMED]:
            side = _side(sign * self._offsets[node])
            findings.append(f"{nodes[node].id} reads far {side} its usual place among the others")
        if self._square > SCATTER_LIMIT**2:
            findings.append(f"forecasts miss by {self._square**0.5:.1f} times what they used to")
        if not findings:
            return None
        return f"Readings have drifted: {'; '.join(findings)}. Plan again from newer history."


def _side(offset: float) -> str:
    return "above" if offset > 0 else "below"
