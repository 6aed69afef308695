"""The vectors of docs/nodes.md, against the node program and against the page's own words."""

import hashlib
import hmac
from pathlib import Path

from runtime.keys import Keys
from runtime.node import wire
from runtime.node.program import Program

PAGE = (Path(__file__).parents[3] / "docs" / "nodes.md").read_text(encoding="utf-8")
LINES = [line.partition(" ")[::2] for line in PAGE.partition("### Test vectors")[2].splitlines()]
[KEY], REQUESTS, REPLIES, [SERIAL] = (
    [bytes.fromhex(rest) for mark, rest in LINES if mark == wanted]
    for wanted in ("key", ">", "<", "serial")
)


def fields(data, *types):
    """Read integers by the page's names for them, such as u16."""
    values = []
    for name in types:
        size = int(name[1:]) // 8
        values.append(int.from_bytes(data[:size], signed=name[0] == "i"))
        data = data[size:]
    assert not data
    return values


def test_the_node_gives_each_reply_and_takes_just_those_readings():
    readings = [float(word) for mark, rest in LINES if mark == "reads" for word in rest.split()]
    node = Program("n1", KEY, 0x0A0B0C, lambda: readings.pop(0), lambda: 90_000)
    assert [node.handle(request) for request in REQUESTS] == REPLIES
    assert (len(REPLIES), readings, wire.encode(REQUESTS[0])) == (6, [], SERIAL)


def test_keys_addresses_and_tags_are_as_the_page_says():
    secret = bytes(range(32))
    assert KEY == hmac.digest(secret, b"node:n1", "sha256") == Keys(secret).node("n1")
    for request, reply in zip(REQUESTS, REPLIES, strict=True):
        assert request[1:3] == reply[1:3] == hashlib.sha256(b"n1").digest()[:2]
        assert request[-8:] == hmac.digest(KEY, request[:-8], "sha256")[:8]
        assert reply[-8:] == hmac.digest(KEY, reply[:-8] + request[-8:], "sha256")[:8]


def test_fields_lie_where_the_page_says():
    band, report = REQUESTS[1], ("u16", "u8", "u16", "i80", "i64", "i64")
    assert fields(band[:11], "u8", "u16", "u24", "u32", "u8") == [0x11, 0x676B, 0x0A0B0C, 5, 7]
    assert fields(band[11:22], "i8", "u16", "u32", "u32") == [2, 6, 0xC2200000, 0x42700000]
    assert fields(band[22:35], "i48", "u32", "i16", "u8") == [2100, 10, -2, 4]
    assert fields(band[35:-8], *["i8"] * 8) == [-12, -15, -15, -15, 12, 15, 15, 15]
    assert fields(REPLIES[1][11:-8], *report) == [3, 0, 0, 2150 + 2075 - 325, -325, 2150]
    assert fields(REPLIES[3][11:-8], *report) == [1, 1, 0, 2100, 2100, 2100]
    assert fields(REQUESTS[4][-20:-8], "u16", "i64", "u16") == [2, 1, 4]
    assert fields(REPLIES[4][11:-8], *report) == [2, 0, 3, 1, 0, 1]
    assert fields(REQUESTS[5][11:-8], "u64", "u64", "u32") == [91_000, 600_000_000, 2000]
