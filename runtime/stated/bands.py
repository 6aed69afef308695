"""From a stored rule to the integer band that a node runs."""

from bisect import bisect_left, bisect_right

from runtime.node.rule import CHECKS, Band, to_steps
from runtime.stated.rules import BandRule

MAX_CENTRE = 2**47 - 1
MAX_UNIT = 2**32 - 1
MAX_HEAD = 2**15 - 1

CHECKPOINTS = sorted(CHECKS)


def last_check(limit: int) -> int:
    """Return the index of the last checkpoint at which a visit of `limit` readings may go on."""
    return max(0, bisect_left(CHECKPOINTS, limit) - 1)


def round_down(count: int) -> int:
    """Return the greatest checkpoint up to `count`, or 0."""
    return count if count <= CHECKPOINTS[7] else CHECKPOINTS[bisect_right(CHECKPOINTS, count) - 1]


def make_band(
    rule: BandRule, limit: int, centre: float, unit: float, head: float, sign: int, digits: int
) -> Band:
    """Place a rule's knots around `centre`, for a visit of at most `limit` readings.

    `centre`, `unit` and `head` are scores: readings times `sign`. `head` is the prior's share of
    the evidence, `weight * (mean - centre)`.
    """
    lows, highs = rule.lows, rule.highs
    if sign < 0:
        lows, highs = tuple([-knot for knot in highs]), tuple([-knot for knot in lows])
    reach = MAX_CENTRE / 10.0**digits
    return Band(
        limit,
        max(-MAX_CENTRE, min(MAX_CENTRE, to_steps(max(-reach, min(reach, sign * centre)), digits))),
        max(1, min(MAX_UNIT, to_steps(min(unit, reach), digits))),
        sign * round(max(-MAX_HEAD, min(MAX_HEAD, head / unit))),
        last_check(rule.limit),
        lows,
        highs,
    )
