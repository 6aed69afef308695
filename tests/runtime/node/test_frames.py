import hashlib
import hmac

from hypothesis import given
from hypothesis import strategies as st

from runtime.node import frames
from runtime.node.rule import Band, Report, Table

LORAWAN_BYTES = 51
OVERHEAD = frames.HEADER_BYTES + frames.TAG_BYTES


def signed(bits):
    return st.integers(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


KNOTS = st.tuples(*[signed(8)] * 4)
SHORT = st.integers(0, 65535)
UNITS, LASTS = st.integers(1, 2**32 - 1), st.integers(0, 255)
BANDS = st.builds(Band, SHORT, signed(48), UNITS, signed(16), LASTS, KNOTS, KNOTS)
ROW = st.lists(st.tuples(signed(64), SHORT), min_size=1, max_size=4).map(tuple)
ROWS = st.builds(lambda first, rest: {**rest, 0: first}, ROW, st.dictionaries(SHORT, ROW))


@given(st.binary(min_size=32, max_size=32), st.binary(), st.binary(max_size=8))
def test_the_tag_is_hmac_sha256(key, message, context):
    expected = hmac.new(key, message + context, hashlib.sha256).digest()[:8]
    assert frames.Signer(key).seal(message, context) == message + expected


@given(BANDS | st.builds(Table, SHORT, ROWS), st.integers(-30, 30))
def test_a_rule_comes_back_as_it_went(rule, digits):
    kind, body = frames.pack_rule(rule, digits, -40.0, 60.5)
    unpacked, *rest = frames.unpack_rule(kind, body)
    assert (vars(unpacked), *rest) == (vars(rule), digits, (-40.0, 60.5))
    assert isinstance(rule, Table) or OVERHEAD + len(body) <= LORAWAN_BYTES


@given(st.integers(1, 65535), signed(63), st.booleans(), SHORT)
def test_the_largest_reports_fit_too(count, reading, fault, state):
    report = Report(count, count * reading, reading, reading, fault, state)
    body = frames.pack_report(report)
    assert vars(frames.unpack_report(body)) == vars(report)
    assert OVERHEAD + len(body) <= LORAWAN_BYTES


def test_a_total_that_the_readings_could_not_have_is_refused():
    assert frames.unpack_report(frames.pack_report(Report(2, 21, 5, 10))) is None
