"""A plan's numbers and directions, as its reader thinks of them."""

import math
from dataclasses import dataclass

from runtime.spec import Question


@dataclass(frozen=True)
class Voice:
    """`spread` is how much readings differ, which sets how many decimals are worth showing."""

    question: Question
    spread: float

    @property
    def better(self) -> str:
        return "above" if self.question.sign > 0 else "below"

    @property
    def worse(self) -> str:
        return "below" if self.question.sign > 0 else "above"

    @property
    def rival(self) -> str:
        top = self.question.top
        return "the best so far" if top == 1 else f"the last of the best {top} so far"

    def number(self, value: float) -> str:
        decimals = 2 - math.ceil(math.log10(max(self.spread, 1e-30)) - 0.5)
        if not -6 <= decimals <= 6:
            return f"{value:.6g}"
        return f"{round(value, decimals) + 0.0:.{max(decimals, 0)}f}"

    def reading(self, value: float) -> str:
        return f"{self.number(value)} {self.question.unit}".rstrip()


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.005 else "under 1%"


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")
