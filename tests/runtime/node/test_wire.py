from hypothesis import given
from hypothesis import strategies as st

from runtime.node.wire import Decoder, encode

AWKWARD = st.lists(st.sampled_from(b"\x03\x04\x7d\x7e\x5d\x5e\x23\r\n\x00"), min_size=1).map(bytes)
FRAMES = st.binary(min_size=1) | AWKWARD


@given(st.lists(FRAMES), st.integers(1, 40))
def test_frames_come_back_however_the_stream_is_cut(frames, size):
    stream, decoder = b"".join(map(encode, frames)), Decoder()
    pieces = [stream[start : start + size] for start in range(0, len(stream), size)]
    assert [frame for piece in pieces for frame in decoder.feed(piece)] == frames
    assert decoder.discarded == 0


def test_scenario_11_no_encoded_frame_holds_a_byte_that_a_console_acts_on():
    """Every pair of bytes, so every value also turns up in the checksum."""
    stream = b"".join(encode(pair.to_bytes(2, "big")) for pair in range(65536))
    assert set(stream) == set(range(256)) - set(b"\x03\x04\n\r\x11\x13")


def test_banners_and_noise_are_skipped_and_counted():
    first, second, third = encode(b"first"), encode(b"second"), encode(b"third")
    stream = b"ets Jun 8 2016\r\nrst:0x1~\xff" + first + second[:4] + b"Guru}" + second[4:] + third
    decoder = Decoder()
    assert decoder.feed(stream) == [b"first", b"third"]
    assert decoder.discarded == 3


@given(st.binary(), FRAMES)
def test_the_frame_after_any_noise_arrives(noise, frame):
    assert Decoder().feed(noise + encode(frame)) == [frame]


def test_endless_noise_takes_bounded_memory():
    decoder = Decoder(longest=100)
    for _ in range(10):
        assert decoder.feed(b"x" * 60) == []
    assert decoder.discarded == 5
    assert decoder.feed(encode(b"frame")) == [b"frame"]
