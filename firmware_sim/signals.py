"""What emulated sensors read. `runtime.draws.Draws` gives draws from priors; `Replay`, a log."""

import math
from collections.abc import Callable
from typing import Protocol

from runtime.draws import Floats
from runtime.node.program import Program


class Signals(Protocol):
    def run(self, number: int) -> tuple[Floats, Callable[[int], float | None]]:
        """Return the nodes' true values during one query, and its `read(node_index)`."""


class Scene:
    """The run that the sensors are in: its `truths`, and its `read(node_index)`.

    It moves on whenever a new query shows in the frames, until `begin` takes that over.
    """

    def __init__(self, signals: Signals) -> None:
        self.run = -1
        self.follows = True
        self._signals = signals
        self._query = -1
        self._counters: dict[int, int] = {}

    def begin(self, run: int) -> None:
        self.follows = False
        self._move_to(run)

    def follow(self, index: int, program: Program) -> None:
        """Note that a node is about to take a visit's first reading."""
        # Separate `run`s can pick the same query number, but never consecutive counters.
        skipped = program.counter > self._counters.get(index, program.counter) + 1
        if program.query != self._query or skipped:
            self._move_to(self.run + 1)
        self._query, self._counters[index] = program.query, program.counter

    def _move_to(self, run: int) -> None:
        self.run, self._counters = run, {}
        self.truths, self.read = self._signals.run(run)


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
