"""What a query returns."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from msgspec import Struct


@dataclass(frozen=True, slots=True)
class Estimate:
    """A node's value, its 90% interval, and the chance that the node truly belongs in the top.

    `age_s` is the time since the node was read: 0 in this query, None if never. `flagged` marks a
    reading far outside all expectation.
    """

    node: str
    value: float
    low: float
    high: float
    chance: float
    source: Literal["read", "inferred"]
    age_s: float | None
    flagged: bool = False


class Spending(Struct, frozen=True):
    """`sensing` and `travel` are confirmed. `presumed` covers visits whose reply never came."""

    sensing: float = 0.0
    travel: float = 0.0
    presumed: float = 0.0

    @property
    def total(self) -> float:
        return self.sensing + self.travel + self.presumed


class Visited(Struct, frozen=True):
    """One call on a node: its good readings, their mean, and what the call cost."""

    node: str
    count: int
    mean: float | None
    spent: Spending
    fault: bool = False
    replied: bool = True


@dataclass(frozen=True, slots=True)
class Answer:
    """`chosen` holds node ids, best first, and `estimates` matches. With `no_data` both are empty.

    `silent` lists the nodes that were asked and gave no good reading. `alarm` says that a reading
    was past `query.alarm`; `doubt`, that none was but the budget could not rule one out. `drift`
    says how recent readings have departed from a fitted model.
    """

    at: datetime
    status: Literal["ok", "degraded", "no_data"]
    chosen: tuple[str, ...]
    estimates: tuple[Estimate, ...]
    runner_up: Estimate | None
    spent: Spending
    visits: tuple[Visited, ...]
    silent: tuple[str, ...]
    flagged: tuple[str, ...] = ()
    alarm: bool = False
    alarm_chance: float | None = None
    doubt: bool = False
    drift: str | None = None

    @property
    def collected(self) -> float:
        """The sum of the readings taken, which is the objective under `collect`."""
        return sum(visit.count * visit.mean for visit in self.visits if visit.mean is not None)
