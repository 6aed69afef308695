"""What emulated sensors read. `runtime.draws.Draws` gives draws from priors; `Replay`, a log."""

import math
from collections.abc import Callable
from typing import Protocol

from runtime.draws import Floats


class Signals(Protocol):
    def run(self, number: int) -> tuple[Floats, Callable[[int], float | None]]:
        """Return the nodes' true values during one query, and its `read(node_index)`."""


class Replay:
    """`values[row, node]` is NaN where nothing was logged. After the last row comes the first."""

    def __init__(self, values: Floats) -> None:
        self.values = values

    def run(self, number: int) -> tuple[Floats, Callable[[int], float | None]]:
        row = self.values[number % len(self.values)]

        def read(node: int) -> float | None:
            value: float = row.item(node)
            return None if math.isnan(value) else value

        return row, read
