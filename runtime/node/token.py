"""A relayed query as it travels: what is left of the budget, and the best found so far."""

import struct

from runtime.node.frames import HEADER_BYTES, TAG_BYTES

NO_STOP = 255  # Stands for a node that is not on the tour, and bounds a tour's length.

# What has happened on the way.
HEARD = 1  # Some node took a good reading.
FAULT = 2  # Some node gave a fault, or no reading.
ALARM = 4
# Why it came home, if it has not finished.
PAUSED = 8  # It reached `until`, and would have gone on.
STUCK = 16  # A hop towards `stop` was never acknowledged.
STALE = 32  # The node has seen a later launch, so it did nothing.

_HEADER = ">BHIBBBB"
_ACCOUNT = ">dff"
_LEADER = ">fBHB"


def frame_bytes(top: int) -> int:
    """Return the size of a token's frame, which carries the `top` best and a runner-up."""
    return HEADER_BYTES + 16 + 8 * (top + 1) + TAG_BYTES


class Token:
    """It is bound for `stop`, and comes home after `until` at the latest.

    `row` is the rule table's row for what the last visit left. `detour` is the travel spent beyond
    the plain walk along the tour. `cap` bounds this query's total, if that is below the plan's
    limit. Each of `leaders`, best first, is a level, a stop, a count of readings and a flag.
    """

    def __init__(self, launch: int, leaders: "list[tuple[float, int, int, int]]") -> None:
        self.launch = launch
        self.stop = self.until = self.row = self.flags = 0
        self.sensing = self.detour = 0.0
        self.cap = float("inf")
        self.leaders = leaders

    def enter(self, level: float, count: int, flagged: bool) -> None:
        """Put this stop among the leaders, if it belongs there."""
        place = len([leader for leader in self.leaders if leader[0] >= level])
        self.leaders.insert(place, (level, self.stop, count, int(flagged)))
        self.leaders.pop()

    def header(self, kind: int, address: int) -> bytes:
        fields = (self.launch, self.stop, self.until, self.row, self.flags)
        return struct.pack(_HEADER, kind, address, *fields)

    def pack(self, kind: int, address: int) -> bytes:
        parts = [self.header(kind, address)]
        parts.append(struct.pack(_ACCOUNT, self.sensing, self.detour, self.cap))
        return b"".join(parts + [struct.pack(_LEADER, *leader) for leader in self.leaders])


def unpack_token(frame: bytes) -> "Token | None":
    """Read a whole frame whose tag has been checked."""
    start, end = HEADER_BYTES + 16, len(frame) - TAG_BYTES
    if end - start < 16 or (end - start) % 8:
        return None
    _, _, launch, stop, until, row, flags = struct.unpack_from(_HEADER, frame)
    token = Token(launch, [struct.unpack_from(_LEADER, frame, at) for at in range(start, end, 8)])
    token.stop, token.until, token.row, token.flags = stop, until, row, flags
    token.sensing, token.detour, token.cap = struct.unpack_from(_ACCOUNT, frame, HEADER_BYTES)
    return token
