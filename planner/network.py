"""A network as the planner receives it: checked, with every file already read."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from runtime.spec import Budget, Node, Question, Schedule, Travel


class Link(NamedTuple):
    """The share of packets from `source` that reach `target`. Either may be a mere forwarder."""

    source: str
    target: str
    delivery: float


@dataclass(frozen=True, eq=False)
class CostMatrix:
    """`costs[i, j]` is from `ids[i]` to `ids[j]`, as the user gave it: infinite for no way."""

    ids: tuple[str, ...]
    costs: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class History:
    """`values[row, column]` is the reading of `ids[column]` at `times_s[row]`, or NaN.

    Times are Unix seconds and rise strictly. They lie about `step_s` apart, with no row where
    nothing was read. `timezone` is that of the site's clock. `notes` say what was dropped.
    """

    ids: tuple[str, ...]
    times_s: NDArray[np.float64]
    values: NDArray[np.float64]
    step_s: float
    timezone: str = "UTC"
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Network:
    """Each node has a prior or a column in `history`.

    On `plane` and `globe`, `travel.start` and each node's `at` are set. On `matrix` and `mesh`,
    `travel.start_id` is set, and stands in `matrix` or `links`.
    """

    name: str
    nodes: tuple[Node, ...]
    budget: Budget
    question: Question = field(default_factory=Question)
    travel: Travel = field(default_factory=Travel)
    schedule: Schedule | None = None
    history: History | None = None
    links: tuple[Link, ...] = ()
    matrix: CostMatrix | None = None
