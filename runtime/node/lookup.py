"""From a plan's stored rules to the band that a node runs, and from its report to an estimate.

The station does this for the nodes that it calls. In a relayed query each node does it for itself.
"""

from runtime.node.rule import CHECKS, Band, Report, from_steps, to_steps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Protocol

    class Knotted(Protocol):
        @property
        def limit(self) -> int: ...
        @property
        def lows(self) -> tuple[int, ...]: ...
        @property
        def highs(self) -> tuple[int, ...]: ...


MAX_CENTRE = 2**47 - 1
MAX_UNIT = 2**32 - 1
MAX_HEAD = 2**15 - 1

CHECKPOINTS = sorted(CHECKS)


def rank(edges: "Sequence[float]", value: float) -> int:
    """Return how many of the rising `edges` are at most `value`. MicroPython has no `bisect`."""
    low, high = 0, len(edges)
    while low < high:
        middle = (low + high) >> 1
        if value < edges[middle]:
            high = middle
        else:
            low = middle + 1
    return low


def pick(choice: "Sequence[str]", row: int, column: int) -> int:
    """Return the index of the rule that a stop's table names, which is negative for a skip."""
    names = choice[row] if row < len(choice) else choice[-1]
    return ord(names[column] if column < len(names) else names[-1]) - 97  # 97 is "a".


def last_check(limit: int) -> int:
    """Return the index of the last checkpoint at which a visit of `limit` readings may go on."""
    earlier = CHECKS[limit] if limit in CHECKS else rank(CHECKPOINTS, limit)
    return earlier - 1 if earlier else 0


def round_down(count: int) -> int:
    """Return the greatest checkpoint up to `count`, or 0."""
    return count if count <= 8 else CHECKPOINTS[rank(CHECKPOINTS, count) - 1]


def cost_of(costs: "Sequence[float]", readings: int) -> float:
    """Return the cost of a visit's first readings. The last of `costs` repeats."""
    if len(costs) == 1:
        return readings * costs[0]
    return sum(costs[:readings]) + max(0, readings - len(costs)) * costs[-1]


def readings_within(costs: "Sequence[float]", most: int, energy: float) -> int:
    """Return how many readings one visit can take on `energy`."""
    for count, cost in enumerate(costs):
        if energy < cost:
            return min(count, most)
        energy -= cost
    readings = len(costs) + (energy / costs[-1] if costs[-1] else most)
    return int(readings) if readings < most else most


def make_band(
    rule: "Knotted", limit: int, centre: float, unit: float, head: float, sign: int, digits: int
) -> Band:
    """Place a rule's knots around `centre`, for a visit of at most `limit` readings.

    `centre`, `unit` and `head` are scores: readings times `sign`. `head` is the prior's share of
    the evidence, `weight * (mean - centre)`.
    """
    lows, highs = rule.lows, rule.highs
    if sign < 0:
        lows, highs = tuple([-knot for knot in highs]), tuple([-knot for knot in lows])
    return Band(
        limit,
        _steps_within(sign * centre, digits, MAX_CENTRE),
        _steps_within(unit, digits, MAX_UNIT) or 1,
        sign * round(_within(head / unit, MAX_HEAD)),
        last_check(rule.limit),
        lows,
        highs,
    )


def estimate(weight: float, mean: float, report: Report, digits: int) -> float:
    """Return a node's value after a report, its prior `mean` being worth `weight` readings."""
    return (weight * mean + from_steps(report.total, digits)) / (weight + report.count)


def strays(report: Report, usual: "Sequence[float]", digits: int) -> bool:
    """Say whether a reading lay outside the `usual` range."""
    return from_steps(report.low, digits) < usual[0] or from_steps(report.high, digits) > usual[1]


def merge(first: Report, second: Report, usual: "Sequence[float]", digits: int) -> Report:
    """Pool two reports from one visit. A surprise that is not repeated does not count."""
    if strays(first, usual, digits) and not strays(second, usual, digits):
        return second
    return Report(
        first.count + second.count,
        first.total + second.total,
        min(first.low, second.low),
        max(first.high, second.high),
    )


def _steps_within(value: float, digits: int, most: int) -> int:
    if -most < value * 10.0**digits < most:
        return to_steps(value, digits)
    return most if value > 0 else -most


def _within(value: float, reach: float) -> float:
    return reach if value > reach else -reach if value < -reach else value
