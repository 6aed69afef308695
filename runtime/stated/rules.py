"""How a plan stores its rules for stated priors.

Rules work on *levels*: `(score - origin) / scale`, where a score is a reading, negated for
`lowest`. So they do not change with the readings' unit.
"""

from typing import Annotated, Literal

from msgspec import Meta

from runtime.node.rule import KNOTS, MAX_READINGS, OPEN
from runtime.record import Index, NonNegative, Positive, Record, require

SKIP = "."
RULE_NAMES = "abcdefghijklmnopqrstuvwxyz"
Knots = Annotated[
    tuple[Annotated[int, Meta(ge=-OPEN, le=OPEN)], ...], Meta(min_length=KNOTS, max_length=KNOTS)
]
Level = Annotated[float, Meta(ge=-1e12, le=1e12)]


class BandRule(Record, frozen=True, tag="band", tag_field="kind"):
    """Read at most `limit` times, while the evidence stays between `lows` and `highs`.

    The evidence is `(estimate - centre) * (weight + count)`, in the stop's `unit`. The centre is
    `anchor`, or the best level so far if the rule `follows` it and that is higher.
    """

    limit: Annotated[int, Meta(ge=1, le=MAX_READINGS)]
    anchor: Level = 0.0
    follows: bool = False
    lows: Knots = (-OPEN,) * KNOTS
    highs: Knots = (OPEN,) * KNOTS


class TableRule(Record, frozen=True, tag="table", tag_field="kind"):
    """Read on in these steps of the node's unrolled `states` prior."""

    steps: tuple[Index, ...]


class Stop(Record, frozen=True):
    """One node's rules. `choice[row][column]` names one by letter, or is a dot for "skip".

    Rows follow `spent_edges` and columns `best_edges`, and the last of each repeats. No visit may
    take the query's sensing past `ceiling`.
    """

    rules: tuple[BandRule | TableRule, ...]
    choice: tuple[str, ...]
    unit: Annotated[float, Meta(gt=0, le=1e12)] = 1.0
    ceiling: float | None = None

    def __post_init__(self) -> None:
        names = set(SKIP + RULE_NAMES[: len(self.rules)])
        require(self.choice and all(self.choice), "a stop's choice is empty")
        require(set("".join(self.choice)) <= names, "a stop's choice names a missing rule")


class StatedRules(Record, frozen=True, tag="stated", tag_field="kind"):
    """One stop for each node of the tour. `account` says which spending the rules watch.

    `accept` is set for the paper's policy alone: a node is chosen on reaching that level, and the
    query ends. With `collect`, the paper's levels are of the reward per unit of cost.
    """

    origin: float
    scale: Positive
    stops: tuple[Stop, ...]
    account: Literal["sensing", "travel", "total"] = "sensing"
    spent_edges: tuple[NonNegative, ...] = ()
    best_edges: tuple[Level, ...] = ()
    accept: float | None = None
