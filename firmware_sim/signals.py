"""What emulated sensors read. `runtime.draws.Draws` gives draws from priors; `Replay`, a log."""

import math
from collections.abc import Callable
from typing import Protocol

from runtime.draws import Floats


class Signals(Protocol):
    def run(self, number: int) -> tuple[Floats, Callable[[int], float | None]]:
        """Return the nodes' true values during one query, and its `read(node_index)`."""


class Replay:
    """`values[row, node]` is NaN where nothing was logged. After the last row comes the first.

    `truths` differs from `values` where a logged reading is a sensor's fault.
    """

    def __init__(self, values: Floats, truths: Floats | None = None) -> None:
        self.values = values
        self._truths = values if truths is None else truths

    def run(self, number: int) -> tuple[Floats, Callable[[int], float | None]]:
        row = self.values[number % len(self.values)]

        def read(node: int) -> float | None:
            value: float = row.item(node)
            return None if math.isnan(value) else value

        return self._truths[number % len(self.values)], read
