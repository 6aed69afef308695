import math
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.devices.messages import read_message
from runtime.devices.presets import make_device
from runtime.devices.spec import Source

NEW_YEAR_S = 1_704_067_200


@pytest.mark.parametrize(
    ("path", "payload", "value"),
    [
        ((), b" -3.5\r\n", -3.5),
        ((), b"ON", 1),
        (("a", "b"), b'{"a": {"b": 7}}', 7),
        (("a", "1"), b'{"a": [5, "6.5"]}', 6.5),
        (("PM2.5",), b'{"PM2.5": 12, "other": NaN}', 12),
        (("occupancy",), b'{"occupancy": false}', 0),
        (("a",), b'{"a": 1%b}' % (b"0" * 5000), math.inf),
    ],
)
def test_readings(path, payload, value):
    assert read_message(Source("t", path), payload).value == value


@pytest.mark.parametrize(
    ("path", "payload"), [((), b"nan"), ((), b"None"), (("a",), b'{"a":null}')]
)
def test_a_device_may_say_that_it_has_no_value(path, payload):
    assert math.isnan(read_message(Source("t", path), payload).value)


@pytest.mark.parametrize(
    ("stamp", "at_s"),
    [
        ('"2024-01-01T00:00:00.000Z"', NEW_YEAR_S),
        ('"2024-01-01T01:00:00+01:00"', NEW_YEAR_S),
        (f"{NEW_YEAR_S}000", NEW_YEAR_S),
        (NEW_YEAR_S, NEW_YEAR_S),
        ('"2024-01-01T00:00:00"', None),
        ('"2018.02.15 01:00:50"', None),
    ],
)
def test_only_a_timestamp_with_a_zone_gives_a_time(stamp, at_s):
    message = read_message(Source("t", ("v",), ("at",)), f'{{"v": 1, "at": {stamp}}}'.encode())
    assert message.at_s == at_s
    assert message.stamp


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b'{"AM2301": {"Temperature": 1}}', r"no 'SI7021', only \['AM2301'\]"),
        (b'{"SI7021": 4}', "where 'Temperature' should be"),
        (b'{"SI7021": {"Temperature": "21,5"}}', "'21,5' is not a number"),
        (b"\xff\xfe\xfd", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b" " * 300_000, "longer than"),
    ],
    ids=range(6),
)
def test_a_message_without_the_reading_says_what_it_holds(payload, cause):
    with pytest.raises(ValueError, match=cause):
        read_message(Source("t", ("SI7021", "Temperature")), payload)


@given(st.binary(max_size=30), st.sampled_from([(), ("a",)]))
def test_any_bytes_give_a_number_or_a_cause(payload, path):
    with suppress(ValueError):
        assert isinstance(read_message(Source("t", path, ("t",)), payload).value, float)


def test_keys_override_a_preset():
    device = make_device(
        "n",
        preset="tasmota",
        topic="n/tele/SENSOR",
        path=["PMS5003", "PM2.5"],
        request_topic="n/cmnd/Status",
        reply_topic="n/stat/STATUS10",
    )
    assert device.source == Source("n/tele/SENSOR", ("PMS5003", "PM2.5"), ("Time",))
    assert (device.request.topic, device.request.payload) == ("n/cmnd/Status", "10")
    assert device.request.reply.path == ("StatusSNS", "PMS5003", "PM2.5")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({}, "needs a topic, or a preset"),
        ({"topic": "a/+/b"}, "must name one device"),
        ({"preset": "zigbee2mqtt", "name": "#", "path": "t"}, "must name one device"),
        ({"preset": "tasmota"}, "needs the path"),
        ({"preset": "esphome", "path": "t", "ask": True}, "give its request_topic"),
        ({"topic": "a", "request_topic": "a"}, "a topic of its own"),
    ],
)
def test_bad_keys_are_named(keys, cause):
    with pytest.raises(ValueError, match=cause):
        make_device("n", **keys)
