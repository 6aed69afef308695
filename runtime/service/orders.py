"""What an operator's commands and a station say to each other, by MQTT or through a folder.

Every message is `SPC`, a version, an HMAC-SHA256 under the deploy key, and MessagePack. A `Hello`
earns a `Ticket`, which names the state folder, the process and the moment. An `Order` must carry
one, and is carried out once. So a recorded order is of no use later, after a restart, or at
another station, and neither side needs the right date.
"""

import hmac
from typing import Any

import msgspec

from runtime.record import Record

HEADER = b"SPC\x01"
OTHER_KEY = HEADER + b"?"  # A hint for an error message. Anyone can send it, so it decides nothing.
_TAG_BYTES = 32


class Deploy(Record, frozen=True, tag=True):
    file: bytes


class Rollback(Record, frozen=True, tag=True):
    pass


class Ask(Record, frozen=True, tag=True):
    pass


class NewBattery(Record, frozen=True, tag=True):
    nodes: tuple[str, ...]


class ReadStatus(Record, frozen=True, tag=True):
    pass


class ReadLog(Record, frozen=True, tag=True):
    """One page of entries: those above the id `after`, among the `last` few, since a time."""

    kind: str = "answer"
    after: int = 0
    last: int | None = None
    since_s: float | None = None


Change = Deploy | Rollback | Ask | NewBattery
Reading = ReadStatus | ReadLog


class Ticket(Record, frozen=True):
    station: str
    process: bytes
    issued_s: float


class Hello(Record, frozen=True, tag=True):
    nonce: bytes


class Order(Record, frozen=True, tag=True):
    """Without an action, it asks how the order with the same nonce is getting on."""

    nonce: bytes
    ticket: Ticket
    action: Change | Reading | None = None


class Greeting(Record, frozen=True, tag=True):
    nonce: bytes
    ticket: Ticket


class Working(Record, frozen=True, tag=True):
    nonce: bytes


class Done(Record, frozen=True, tag=True):
    nonce: bytes
    json: bytes


class Refused(Record, frozen=True, tag=True):
    nonce: bytes
    reason: str
    bad_input: bool = False


Request = Hello | Order
Response = Greeting | Working | Done | Refused


def seal(key: bytes, message: Request | Response) -> bytes:
    body = msgspec.msgpack.encode(message)
    return HEADER + hmac.digest(key, HEADER + body, "sha256") + body


def open_request(key: bytes, data: bytes) -> Request | None:
    request: Request | None = _open(key, data, Request)
    return request


def open_response(key: bytes, data: bytes) -> Response | None:
    response: Response | None = _open(key, data, Response)
    return response


def _open(key: bytes, data: bytes, kinds: Any) -> Any:
    """Nothing is parsed before its tag is found good."""
    tag, body = data[len(HEADER) :][:_TAG_BYTES], data[len(HEADER) + _TAG_BYTES :]
    expected = hmac.digest(key, HEADER + body, "sha256")
    if not (data.startswith(HEADER) and hmac.compare_digest(tag, expected)):
        return None
    try:
        return msgspec.msgpack.decode(body, type=kinds)
    except msgspec.DecodeError:
        return None
