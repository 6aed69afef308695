"""An operator's end of `orders`: find the station, send one order, and see it through."""

import logging
import queue
import secrets
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Protocol

from runtime.errors import InputError, OperationError
from runtime.links.address import BrokerAddress
from runtime.links.broker import Broker
from runtime.service import inbox
from runtime.service.orders import (
    OTHER_KEY,
    Change,
    Done,
    Greeting,
    Hello,
    Order,
    Reading,
    Refused,
    Response,
    Ticket,
    Working,
    open_response,
    seal,
)

log = logging.getLogger(__name__)

REPEAT_S = 1.0
ROLL_CALL_S = 0.3  # After one station has answered, a second has this long to show itself.
SLOWEST_BYTES_PER_S = 20_000
SILENCE_S = 30.0  # A station that has answered once may be reconnecting to its broker.


class Channel(Protocol):
    """`shared` says whether more than one station may be listening."""

    shared: bool

    def doubt(self) -> str:
        """Say what else to check when no station answers."""

    def send(self, message: bytes) -> None: ...

    def receive(self, timeout_s: float) -> bytes | None: ...

    def close(self) -> None: ...


class BrokerChannel:
    shared = True

    def __init__(self, address: BrokerAddress) -> None:
        self._replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._broker = Broker(address)
        self._broker.subscribe(
            address.topic("receipt"), lambda _, data, __: self._replies.put(data)
        )
        self._broker.start()

    def doubt(self) -> str:
        return "the prefix and the broker's access list"

    def send(self, message: bytes) -> None:
        self._broker.publish(self._broker.address.topic("order"), message)

    def receive(self, timeout_s: float) -> bytes | None:
        with suppress(queue.Empty):
            return self._replies.get(timeout=timeout_s)
        return None

    def close(self) -> None:
        self._broker.close()


class FolderChannel:
    shared = False

    def __init__(self, folder: Path) -> None:
        self._inbox = folder / inbox.FOLDER_NAME
        self._name = secrets.token_hex(8)

    def doubt(self) -> str:
        return "the folder" if self._inbox.is_dir() else "the folder, which no station has used"

    def send(self, message: bytes) -> None:
        if self._inbox.is_dir():  # A station that is just starting has yet to make it.
            inbox.post(self._inbox, self._name, inbox.ORDER, message)

    def receive(self, timeout_s: float) -> bytes | None:
        for _, message in inbox.collect(self._inbox, self._name, inbox.REPLY):
            return message
        time.sleep(min(timeout_s, 0.02))
        return None

    def close(self) -> None:
        inbox.clear(self._inbox, self._name, "")


class Remote:
    """`station` picks one by the start of its id, where several share a key and a prefix."""

    def __init__(
        self, channel: Channel, place: str, key: bytes, wait_s: float, station: str = ""
    ) -> None:
        self._channel = channel
        self._place = place
        self._key = key
        self._wait_s = wait_s
        self._station = station
        self._other_key = False
        self._found = False

    def order(self, action: Change | Reading) -> bytes:
        """Return the station's JSON once it has carried out the order."""
        ticket, nonce = self._ticket(), secrets.token_bytes(16)
        message = seal(self._key, Order(nonce, ticket, action))
        upload_s = len(message) / SLOWEST_BYTES_PER_S
        heard_s, receipts = time.monotonic(), 0
        while time.monotonic() - heard_s < max(self._wait_s, SILENCE_S) + 2 * upload_s:
            self._channel.send(message)
            for response in self._responses(nonce, REPEAT_S + (0 if receipts else upload_s)):
                if isinstance(response, Done):
                    return response.json
                if isinstance(response, Refused):
                    raise (InputError if response.bad_input else OperationError)(response.reason)
                if isinstance(response, Working):
                    heard_s, receipts = time.monotonic(), receipts + 1
                    message = seal(self._key, Order(nonce, ticket))
                    if receipts == 3:
                        log.info("the station has the order, and is in a query")
        raise OperationError(
            f"the station at {self._place} stopped answering; `sensorplan status` says what it did"
        )

    def _ticket(self) -> Ticket:
        nonce, deadline_s = secrets.token_bytes(16), time.monotonic() + self._wait_s
        while not (tickets := self._roll_call(nonce, REPEAT_S / 2)):
            if time.monotonic() >= deadline_s:
                raise OperationError(self._absence())
        if len(tickets) > 1:
            raise InputError(
                f"stations {' and '.join(sorted(tickets))} share this key at {self._place}; "
                "pick one with --station, or give each a topic prefix of its own"
            )
        self._station, ticket = tickets.popitem()
        self._found = True
        return ticket

    def _roll_call(self, nonce: bytes, wait_s: float) -> dict[str, Ticket]:
        self._channel.send(seal(self._key, Hello(nonce)))
        first = next(self._tickets(nonce, wait_s), None)
        if first is None:
            return {}
        alone = self._found or not self._channel.shared
        others = [] if alone else self._tickets(nonce, ROLL_CALL_S)
        return {ticket.station: ticket for ticket in (first, *others)}

    def _tickets(self, nonce: bytes, wait_s: float) -> Iterator[Ticket]:
        for response in self._responses(nonce, wait_s):
            if isinstance(response, Greeting) and response.ticket.station.startswith(self._station):
                yield response.ticket

    def _responses(self, nonce: bytes, wait_s: float) -> Iterator[Response]:
        deadline_s = time.monotonic() + wait_s
        while (left_s := deadline_s - time.monotonic()) > 0:
            data = self._channel.receive(left_s) or b""
            self._other_key |= data == OTHER_KEY
            response = open_response(self._key, data)
            if response and response.nonce == nonce:
                yield response

    def _absence(self) -> str:
        if self._other_key:
            return f"the station at {self._place} holds another key; check --key-file"
        which = f"station {self._station}" if self._station else "station"
        return (
            f"no {which} answered at {self._place} in {self._wait_s:g} s, so nothing was changed; "
            f"check that `sensorplan station` is running, and {self._channel.doubt()}"
        )


@contextmanager
def reach(
    place: BrokerAddress | Path, key: bytes, wait_s: float, station: str = ""
) -> Iterator[Remote]:
    channel = FolderChannel(place) if isinstance(place, Path) else BrokerChannel(place)
    with closing(channel):
        yield Remote(channel, str(place), key, wait_s, station)
