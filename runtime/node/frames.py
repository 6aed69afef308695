"""The bytes that a station and a node exchange. docs/nodes.md lays them out.

A frame is a header, a body and a tag. A reply's tag also covers its request's tag, so it answers
that request and no other. Bodies are unpacked only after the tag has been checked, and unpacking
returns None for one that is malformed.
"""

import struct
from hashlib import sha256

from runtime.node.rule import Band, Report, Table

# A kind has the format's version, 1, in its upper four bits.
# Requests.
HELLO = 0x10
BAND = 0x11
TABLE = 0x12
LISTEN = 0x13
INSTALL = 0x14
AUDIT = 0x15
# Replies.
STATUS = 0x18
REPORT = 0x19
LISTENING = 0x1A
RECEIPT = 0x1B
# A relayed query: from the station, to a neighbour, its acknowledgement, and back to the station.
LAUNCH = 0x1C
PASS = 0x1D
ACK = 0x1E
RESULT = 0x1F

HEADER_BYTES = 11
TAG_BYTES = 8
MAX_BOOT = 0xFFFFFF
MAX_COUNTER = 0xFFFFFFFF

STOP_BYTE = 7  # Where a relayed frame names the stop that it is bound for.
_SHORTEST = HEADER_BYTES + TAG_BYTES
_HEADER = ">BHBHIB"  # The boot id's three bytes are a B and an H.
_COMMON = ">bHff"
_BAND = ">bHffhIIhBbbbbbbbb"  # The centre's six bytes are an h and an I.
_REPORT = ">HBHhQqq"  # The total's ten bytes are an h and a Q.
_from_bytes = int.from_bytes


def address_of(node_id: str) -> int:
    """Return a node's address. It only spares other nodes a tag check, so two may share one."""
    return _from_bytes(sha256(node_id.encode()).digest()[:2], "big")


def address_in(frame: bytes) -> int:
    """Return the address that a frame claims, or -1 if it is too short to be a frame."""
    return frame[1] << 8 | frame[2] if len(frame) >= _SHORTEST else -1


def pack_header(kind: int, address: int, boot: int, counter: int, query: int) -> bytes:
    return struct.pack(_HEADER, kind, address, boot >> 16, boot & 0xFFFF, counter, query)


def unpack_header(frame: bytes) -> "tuple[int, int, int, int]":
    """Return a frame's kind, boot id, counter and query number."""
    kind, _, boot_high, boot_low, counter, query = struct.unpack_from(_HEADER, frame)
    return kind, boot_high << 16 | boot_low, counter, query


class Signer:
    """HMAC-SHA256 under one key, which MicroPython lacks. `context` is the request's tag."""

    def __init__(self, key: bytes) -> None:
        block = key + bytes(64 - len(key))
        self._inner = bytes([byte ^ 0x36 for byte in block])
        self._outer = bytes([byte ^ 0x5C for byte in block])

    def seal(self, message: bytes, context: bytes = b"") -> bytes:
        return message + self.digest(message + context)[:TAG_BYTES]

    def accepts(self, frame: bytes, context: bytes = b"") -> bool:
        tag = self.digest(frame[:-TAG_BYTES] + context)[:TAG_BYTES]
        # Comparing bytes would stop at the first difference, and so leak its place.
        return not _from_bytes(tag, "big") ^ _from_bytes(frame[-TAG_BYTES:], "big")

    def digest(self, message: bytes) -> bytes:
        return sha256(self._outer + sha256(self._inner + message).digest()).digest()


def pack_rule(rule: "Band | Table", digits: int, low: float, high: float) -> "tuple[int, bytes]":
    """Return a request's kind and body. Readings from `low` to `high` are valid."""
    if isinstance(rule, Band):
        at = rule.centre
        fields = (digits, rule.limit, low, high, at >> 32, at & 0xFFFFFFFF, rule.unit, rule.head)
        return BAND, struct.pack(_BAND, *fields + (rule.last,) + rule.lows + rule.highs)
    parts = [struct.pack(_COMMON, digits, rule.limit, low, high)]
    for state in sorted(rule.rows):
        parts.extend([struct.pack(">HqH", state, at, to) for at, to in rule.rows[state]])
    return TABLE, b"".join(parts)


def unpack_rule(kind: int, body: bytes) -> "tuple[Band | Table, int, tuple[float, float]] | None":
    """Return the rule, its digits and its valid range."""
    rule: Band | Table
    if kind == BAND and len(body) == 32:
        fields = struct.unpack(_BAND, body)
        _, limit, _, _, centre_high, centre_low, unit, head, last = fields[:9]
        if not unit:
            return None
        centre = (centre_high << 32) + centre_low
        rule = Band(limit, centre, unit, head, last, fields[9:13], fields[13:])
    elif kind == TABLE and len(body) % 12 == 11:
        fields = struct.unpack_from(_COMMON, body)
        rows: dict[int, tuple[tuple[int, int], ...]] = {}
        for start in range(11, len(body), 12):
            state, at, to = struct.unpack_from(">HqH", body, start)
            rows[state] = rows.get(state, ()) + ((at, to),)
        if 0 not in rows:
            return None
        rule = Table(fields[1], rows)
    else:
        return None
    return (rule, fields[0], (fields[2], fields[3])) if -30 <= fields[0] <= 30 else None


def pack_report(report: Report) -> bytes:
    high, low = report.total >> 64, report.total & 0xFFFFFFFFFFFFFFFF
    return struct.pack(
        _REPORT, report.count, report.fault, report.state, high, low, report.low, report.high
    )


def unpack_report(body: bytes) -> "Report | None":
    if len(body) != 31:
        return None
    count, fault, state, total_high, total_low, low, high = struct.unpack(_REPORT, body)
    total = (total_high << 64) + total_low
    if fault > 1 or not count * low <= total <= count * high:
        return None
    return Report(count, total, low, high, fault == 1, state)


def pack_uptime(uptime_ms: int) -> bytes:
    """Return the body of a STATUS or a LISTENING."""
    return struct.pack(">Q", uptime_ms)


def unpack_uptime(body: bytes) -> "int | None":
    return _from_bytes(body, "big") if len(body) == 8 else None


def pack_windows(opens_ms: int, every_us: int, for_ms: int) -> bytes:
    """Return the body of a LISTEN. Times are on the node's clock; `opens_ms` is an uptime."""
    return struct.pack(">QQI", opens_ms, every_us, for_ms)


def unpack_windows(body: bytes) -> "tuple[int, int, int] | None":
    if len(body) != 20:
        return None
    opens_ms, every_us, for_ms = struct.unpack(">QQI", body)
    return (opens_ms, every_us, for_ms) if every_us and for_ms else None
