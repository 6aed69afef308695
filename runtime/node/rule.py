"""The stopping rule, in integers. Boards, the emulator and `Station.query` all run this code.

A reading becomes a whole number of steps of `10 ** -digits`. A `Band` goes on while the running
sum stays between two lines, and a `Table` walks a small automaton. Both stop at `limit` readings.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

MAX_READINGS = 65535
MAX_STEPS = 1 << 62
KNOTS = 4
OPEN = 127  # Positions are clamped to ±OPEN, so a knot there leaves that side of the band open.


def _checks() -> "dict[int, int]":
    """Number the counts at which a band is consulted: each up to 8, then an eighth more."""
    checks: dict[int, int] = {}
    count = 1
    while count <= MAX_READINGS:
        checks[count] = len(checks)
        count += 1 + (count >> 3)
    return checks


CHECKS = _checks()


def knot_checks(last: int) -> "tuple[int, int, int, int]":
    """Return the checkpoints, counted from 0, at which a band's four knots stand."""
    return (0, 1, 2, 3) if last <= 3 else (0, last // 5 or 1, last * 6 // 11, last)


def between(last: int, check: int) -> "tuple[int, int, int]":
    """Return the knot k before a checkpoint, and the weights of knots k and k + 1 in its edges."""
    _, second, third, fourth = knot_checks(last)
    if check < second:
        return 0, second - check, check
    if check < third:
        return 1, third - check, check - second
    return (2, fourth - check, check - third) if check < fourth else (2, 0, 1)


def edge(knots: "tuple[int, ...]", last: int, check: int) -> float:
    """Return one edge of a band at a checkpoint."""
    k, near, far = between(last, check)
    return (knots[k] * near + knots[k + 1] * far) / (near + far)


def to_steps(reading: float, digits: int) -> int:
    """Round a finite reading to whole steps, halves away from zero."""
    scaled = reading * 10.0**digits
    return int(scaled + 0.5) if scaled >= 0 else -int(0.5 - scaled)


def from_steps(steps: float, digits: int) -> float:
    """Undo `to_steps`. Dividing by a whole power of ten gives decimal readings back exactly."""
    return float(steps / 10**digits if digits >= 0 else steps * 10**-digits)


class Report:
    """What a visit found: `count` good readings with their `total`, `low` and `high` in steps.

    `fault` says that one more reading was taken and paid for, and was invalid. `state` is the row
    in which a `Table` ended.
    """

    def __init__(
        self,
        count: int = 0,
        total: int = 0,
        low: int = 0,
        high: int = 0,
        fault: bool = False,
        state: int = 0,
    ) -> None:
        self.count = count
        self.total = total
        self.low = low
        self.high = high
        self.fault = fault
        self.state = state


class Band:
    """Go on while `head + round((total - count * centre) / unit)` lies within the band.

    The band's edges, inclusive, run straight between `lows` and between `highs`, which stand at
    `knot_checks(last)`. `head` is the prior's share of the sum. The default band is open.
    """

    def __init__(
        self,
        limit: int,
        centre: int = 0,
        unit: int = 1,
        head: int = 0,
        last: int = 0,
        lows: "tuple[int, ...]" = (-OPEN,) * KNOTS,
        highs: "tuple[int, ...]" = (OPEN,) * KNOTS,
    ) -> None:
        self.limit = limit
        self.centre = centre
        self.unit = unit
        self.head = head
        self.last = last
        self.lows = lows
        self.highs = highs

    def goes_on(self, report: Report, reading: int) -> bool:
        """Say whether to read again, given the report with `reading` already in it."""
        check = CHECKS.get(report.count)
        if check is None:
            return True
        excess = report.total - report.count * self.centre
        position = self.head + (2 * excess + self.unit) // (2 * self.unit)
        position = OPEN if position > OPEN else -OPEN if position < -OPEN else position
        lows, highs = self.lows, self.highs
        if check == 0:  # Many visits end here, at the first knot.
            return lows[0] <= position <= highs[0]
        k, near, far = between(self.last, check)
        position *= near + far
        return (
            lows[k] * near + lows[k + 1] * far <= position <= highs[k] * near + highs[k + 1] * far
        )


class Table:
    """`rows` maps each state that reads on to its (reading, next state) pairs. The start is 0.

    A reading follows the pair whose listed reading is nearest.
    """

    def __init__(self, limit: int, rows: "dict[int, tuple[tuple[int, int], ...]]") -> None:
        self.limit = limit
        self.rows = rows

    def goes_on(self, report: Report, reading: int) -> bool:
        """Move `report.state` along, and say whether to read again."""
        report.state = min([(abs(at - reading), to) for at, to in self.rows[report.state]])[1]
        return report.state in self.rows


def take_readings(
    rule: "Band | Table",
    digits: int,
    valid: "tuple[float, float] | None",
    read: "Callable[[], float | None]",
) -> Report:
    """Run one visit. It ends early when `read` returns None (not charged) or a fault (charged)."""
    report = Report()
    largest = MAX_STEPS / 10.0**digits
    low, high = valid or (-largest, largest)
    while report.count < rule.limit:
        value = read()
        if value is None:
            break
        if not (low <= value <= high and -largest <= value <= largest):  # NaN fails too.
            report.fault = True
            break
        reading = to_steps(value, digits)
        if not report.count:
            report.low = report.high = reading
        elif reading < report.low:
            report.low = reading
        elif reading > report.high:
            report.high = reading
        report.count += 1
        report.total += reading
        if not rule.goes_on(report, reading):
            break
    return report
