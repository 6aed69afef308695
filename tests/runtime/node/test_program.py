from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.node import frames
from runtime.node.program import LINGER_MS, Program
from runtime.node.rule import Band

KEY, BOOT = bytes(range(32)), 0x0A0B0C
KIND, BODY = frames.pack_rule(Band(3), 2, -40.0, 60.0)


class Bare:
    def __init__(self, boot=BOOT, listen=None):
        self.samples = self.now_ms = 0
        self.program = Program("n1", KEY, boot, self.read, lambda: self.now_ms, listen)
        self.handle = self.program.handle

    def read(self):
        self.samples += 1
        return 21.5


def request(counter, boot=BOOT, kind=KIND, body=BODY, key=KEY, node="n1"):
    header = frames.pack_header(kind, frames.address_of(node), boot, counter, 7)
    return frames.Signer(key).seal(header + body)


def test_a_repeated_request_gets_the_stored_reply():
    node = Bare()
    reply = node.handle(request(5))
    assert frames.unpack_report(reply[11:-8]).total == 3 * 2150
    assert node.handle(request(0, kind=frames.HELLO, body=b""))[0] == frames.STATUS
    assert node.handle(request(5)) == reply
    assert node.samples == 3


@pytest.mark.parametrize("stale", [request(4), request(5, body=BODY[:-1] + b"1"), request(6, 1)])
def test_a_low_counter_or_wrong_boot_is_refused_with_the_right_ones(stale):
    node = Bare()
    node.handle(request(5))
    refusal = node.handle(stale)
    assert frames.unpack_header(refusal)[:3] == (frames.STATUS, BOOT, 5)
    assert frames.Signer(KEY).accepts(refusal, stale[-8:])
    assert node.samples == 3


def test_a_request_from_before_a_reboot_takes_no_sample():
    node = Bare(BOOT + 1)
    assert node.handle(request(5))[0] == frames.STATUS
    assert node.samples == 0


def test_every_forgery_by_one_bit_or_a_cut_is_ignored():
    node, frame = Bare(), request(5)
    number = int.from_bytes(frame, "big")
    forged = [(number ^ 1 << bit).to_bytes(len(frame), "big") for bit in range(8 * len(frame))]
    forged += [frame[:size] for size in range(len(frame))]
    forged += [frame + b"\0", request(5, key=bytes(32)), request(5, node="n2")]
    assert {node.handle(forgery) for forgery in forged} == {None}
    assert node.samples == 0


def test_a_nodes_own_reply_is_not_a_request():
    node = Bare()
    assert node.handle(request(5, kind=frames.REPORT)) is None
    assert node.handle(node.handle(request(6))) is None


@given(st.binary(max_size=80))
def test_random_frames_at_the_right_address_are_ignored(junk):
    node = Bare()
    assert node.handle(junk) is None
    assert node.handle(request(5)[:11] + junk) is None
    assert node.samples == 0


def test_fuzzed_bodies_under_a_good_tag_never_crash_the_node():
    rng, node, answered = Random(0), Bare(), 0
    for counter in range(1, 4000):
        kind, size = rng.choice([(frames.BAND, 32), (frames.TABLE, 23), (frames.LISTEN, 20)])
        size = rng.choice([size, size, rng.randrange(60)])
        body = bytes(rng.choice([0, 0, 1, 255, rng.randrange(256)]) for _ in range(size))
        body = body[:1] + b"\0" + body[2:] if size > 2 else body  # Keeps visits short.
        answered += node.handle(request(counter, kind=kind, body=body)) is not None
        node.program.rest_ms()
    assert 500 < answered < 3500


def test_a_sleeper_listens_for_a_period_after_boot_and_then_in_its_windows():
    node = Bare(listen=(600_000, 2000))
    rests = []
    for node.now_ms in (0, 599_999, 601_999, 602_000, 1_199_999, 1_200_000):
        rests.append(node.program.rest_ms())
    assert rests == [0, 0, 0, 598_000, 1, 0]
    node.handle(request(1, kind=frames.LISTEN, body=frames.pack_windows(1_250_000, 10**8, 500)))
    assert node.program.rest_ms() == 0
    node.now_ms += LINGER_MS
    assert node.program.rest_ms() == 50_000 - LINGER_MS


def test_replayed_frames_cannot_keep_a_sleeper_awake():
    node, hello = Bare(listen=(600_000, 2000)), request(0, kind=frames.HELLO, body=b"")
    node.now_ms = 600_000
    while not node.program.rest_ms():
        node.handle(hello)
        node.now_ms += 1000
        assert node.now_ms < 640_000
