import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.service.desk import TICKET_S, Desk
from runtime.service.orders import (
    HEADER,
    OTHER_KEY,
    Done,
    Hello,
    Order,
    Refused,
    Rollback,
    Working,
    open_response,
    seal,
)
from tests.stations import KEYS


class Counter:
    """A desk, with what it passed on to the service and what it replied."""

    def __init__(self, folder, station="s1"):
        self.jobs, self.replies = [], []
        self.desk = Desk(folder, station, KEYS.deploy, self.jobs.append)

    def send(self, message, now_s=0.0):
        self.replies.clear()
        self.desk.handle(message, self.replies.append, now_s)
        return self.replies and (open_response(KEYS.deploy, self.replies[0]) or self.replies[0])

    def order(self, nonce=b"n", key=KEYS.deploy, now_s=0.0):
        ticket = self.send(seal(KEYS.deploy, Hello(b"h")), now_s).ticket
        return seal(key, Order(nonce, ticket, Rollback()))


@pytest.fixture
def counter(tmp_path):
    return Counter(tmp_path)


def test_a_repeated_order_is_carried_out_once_and_gets_the_same_receipt(counter):
    order = counter.order()
    assert counter.send(order) == counter.send(order) == Working(b"n")
    counter.jobs[0].result.set_result(b"{}")
    assert open_response(KEYS.deploy, counter.replies[-1]) == Done(b"n", b"{}")
    assert counter.send(order) == Done(b"n", b"{}")
    assert len(counter.jobs) == 1


def test_an_order_cannot_be_replayed_once_it_is_forgotten(counter):
    order, later_s = counter.order(), TICKET_S + 1
    counter.send(order)
    counter.send(counter.order(b"other", now_s=later_s), later_s)
    assert "too late" in counter.send(order, later_s).reason
    assert len(counter.jobs) == 2


def test_an_order_is_void_after_a_restart_and_at_another_station(counter, tmp_path):
    order, restarted, neighbour = counter.order(), Counter(tmp_path), Counter(tmp_path, "s2")
    assert isinstance(restarted.send(order), Refused)
    assert not neighbour.send(order)
    assert restarted.jobs == neighbour.jobs == []


def test_a_node_s_key_cannot_sign_an_order(counter):
    assert counter.send(counter.order(key=KEYS.node("deploy"))) == OTHER_KEY
    assert counter.jobs == []


def test_every_cut_or_changed_order_is_ignored(counter):
    order = counter.order()
    for at in range(len(order)):
        counter.send(order[:at])
        counter.send(order[:at] + bytes([order[at] ^ 1]) + order[at + 1 :])
    assert counter.jobs == []


@given(st.binary(max_size=200), st.sampled_from([b"", HEADER]))
def test_random_bytes_change_nothing(tmp_path_factory, data, head):
    counter = Counter(tmp_path_factory.getbasetemp())
    assert counter.send(head + data) in ([], OTHER_KEY)
    assert counter.jobs == []
