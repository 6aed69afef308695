import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.errors import InputError
from runtime.links.address import PASSWORD_VARIABLE, BrokerAddress, PortAddress, parse_link


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("mqtt://pi.local", BrokerAddress("pi.local")),
        (" MQTT://Pi.local/ ", BrokerAddress("pi.local")),
        ("mqtts://pi.local/farm/north/", BrokerAddress("pi.local", 8883, True, "farm/north")),
        ("mqtt://[::1]:99?timeout=0.5s", BrokerAddress("::1", 99, timeout_s=0.5)),
        ("mqtt://ann%40farm@pi", BrokerAddress("pi", user="ann@farm")),
        ("serial:COM3", PortAddress("COM3")),
        ("serial:///dev/ttyUSB0", PortAddress("/dev/ttyUSB0")),
        ("serial:/dev/ttyS0?baud=9600&dtr=off", PortAddress("/dev/ttyS0", 9600, dtr=False)),
        ("serial:spy:///dev/x?raw&baud=300", PortAddress("spy:///dev/x?raw", 300)),
    ],
)
def test_urls(url, address):
    assert parse_link(url) == address


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("/dev/ttyUSB0", "serial:PORT"),
        ("mqtt://", "mqtt://HOST"),
        ("mqtt://pi:port", "malformed"),
        ("mqtt://pi..local", "malformed"),
        ("mqtt://pi/a/#", "prefix"),
        ("mqtt://pi?ca=x", "mqtts://"),
        ("mqtts://pi?ca=missing.crt", "missing.crt is not a file"),
        ("mqtts://pi?key=x", "needs its certificate"),
        ("mqtt://pi?password_file=x", "needs a user"),
        ("mqtt://pi?timeout=nan", "number of seconds"),
        ("serial:", "needs a port"),
        ("serial:COM3?speed=9600", "it takes baud"),
        ("serial:COM3?rts=maybe", "on or off"),
    ],
)
def test_bad_urls_name_their_cause(url, cause):
    with pytest.raises(InputError, match=cause):
        parse_link(url)


@pytest.mark.parametrize(
    "url",
    [
        "mqtt://ann:hunter2@pi",
        "mqtt://ann:1/hunter2@pi",
        "mqtt://ann:1?hunter2@pi",
        "mqtt://ann@pi?password=hunter2",
        "mqtt://ann@pi?password_file=hunter2",
        "http://ann:hunter2@pi",
    ],
)
def test_a_password_in_the_url_is_refused_and_not_repeated(url):
    with pytest.raises(InputError) as refusal:
        parse_link(url)
    assert "hunter2" not in str(refusal.value)


def test_the_password_comes_from_a_file_or_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, "hunter2")
    file = tmp_path / "a+b@c"
    file.write_bytes(b"\xef\xbb\xbfpass word\r\n")
    assert parse_link(f"mqtt://ann@pi:1883?password_file={file}").password == "pass word"
    address = parse_link("mqtt://ann@pi")
    assert address.password == "hunter2"
    assert "hunter2" not in f"{address} {address!r}"


@given(st.text(min_size=1), st.text(min_size=1))
def test_any_id_is_one_topic_level_of_its_own(one, other):
    topic = BrokerAddress("pi").topic("node", one, "reply")
    assert topic.count("/") == 3
    assert not set(topic) & set("+#\0")
    assert (topic == BrokerAddress("pi").topic("node", other, "reply")) == (one == other)
