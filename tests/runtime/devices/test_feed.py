import json

from runtime.devices.feed import Feed
from runtime.devices.spec import Device, Source

UNIX_S = 1_700_000_000
BARE = Source("t")
STAMPED = Source("t", ("v",), ("at",))


def listen(source):
    feed = Feed(Device(source, max_age_s=100), 0.0)

    def hear(now_s, value, at=None, retained=False):
        document = {"v": value} | ({} if at is None else {"at": at})
        payload = json.dumps(document if source.path else value).encode()
        return feed.hear(source, payload, retained, now_s, UNIX_S + now_s)

    return feed, hear


def test_a_value_is_held_until_it_is_too_old():
    feed, hear = listen(BARE)
    sample = hear(5, 21.5)
    assert feed.held(105) is sample
    assert feed.held(106) is None


def test_a_retained_value_counts_only_with_its_own_age():
    feed, hear = listen(STAMPED)
    assert not hear(0, 1, retained=True)
    assert not hear(0, 2, "2023-11-14T22:13:00", retained=True)
    assert not hear(0, 3, UNIX_S + 3600, retained=True)
    assert hear(0, 4, UNIX_S - 70, retained=True).taken_s == -70
    assert feed.held(30).value == 4
    assert feed.held(31) is None


def test_a_stamped_message_is_one_sample_however_late_it_comes_again():
    feed, hear = listen(STAMPED)
    assert hear(0, 1, "10:00")
    assert hear(50, 1, "10:01")
    assert not hear(90, 1, "10:00")
    assert not hear(90, 1, "10:01", retained=True)
    assert feed.latest.taken_s == 50


def test_an_older_reading_never_replaces_a_newer():
    feed, hear = listen(STAMPED)
    hear(10, 1, UNIX_S + 10)
    assert not hear(11, 2, UNIX_S + 5)
    assert feed.latest.value == 1


def test_a_bare_number_is_a_repeat_at_once_and_a_steady_value_later():
    _, hear = listen(BARE)
    assert [bool(hear(now_s, 21.5)) for now_s in (0, 0.1, 60)] == [True, False, True]
    assert hear(60.1, 21.6)


def test_a_bridge_that_replays_its_cache_revives_no_dead_sensor():
    feed, hear = listen(STAMPED)
    hear(0, 21.5)
    assert not hear(5000, 21.5)
    assert feed.held(5000) is None


def test_a_wrong_path_is_reported_once(caplog):
    feed, _ = listen(STAMPED)
    for _ in range(3):
        assert feed.hear(STAMPED, b'{"value": 1}', False, 0, UNIX_S) is None
    assert caplog.messages == ["t: a message holds no reading: it has no 'v', only ['value']"]
