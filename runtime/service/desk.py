"""The station's end of `orders`. It has its own thread, so it answers during a long query.

It serves readings itself, and queues changes for the service to make between queries.
"""

import logging
import queue
import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from runtime.errors import InputError, OperationError
from runtime.service import inbox
from runtime.service.orders import (
    HEADER,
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
    open_request,
    seal,
)
from runtime.service.status import serve_reading

log = logging.getLogger(__name__)

TICKET_S = 600.0  # Time to upload a large plan on a slow line.
POLL_S = 0.1
Reply = Callable[[bytes], object]


class Job(NamedTuple):
    """`result` takes JSON, or the error that says why nothing was changed."""

    change: Change
    result: Future[bytes]


class Desk:
    def __init__(self, folder: Path, station: str, key: bytes, submit: Callable[[Job], None]):
        self._folder = folder
        self._inbox = folder / inbox.FOLDER_NAME
        self._station = station
        self._key = key
        self._submit = submit
        self._process = secrets.token_bytes(16)
        self._taken: dict[bytes, tuple[float, Future[bytes]]] = {}
        self._mail: queue.Queue[tuple[bytes, Reply] | None] = queue.Queue(256)
        self._thread = threading.Thread(target=self._attend, daemon=True)

    def __enter__(self) -> None:
        self._inbox.mkdir(exist_ok=True)
        inbox.clear(self._inbox, "*", inbox.REPLY)
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._mail.put(None)
        self._thread.join()

    def deliver(self, message: bytes, reply: Reply) -> None:
        """Accept a message from any thread. Under a flood some are dropped, and sent again."""
        with suppress(queue.Full):
            self._mail.put_nowait((message, reply))

    def handle(self, message: bytes, reply: Reply, now_s: float) -> None:
        request = open_request(self._key, message)
        if request is None:
            if message.startswith(HEADER):
                reply(OTHER_KEY)
        elif isinstance(request, Hello):
            ticket = Ticket(self._station, self._process, now_s)
            reply(seal(self._key, Greeting(request.nonce, ticket)))
        elif request.ticket.station == self._station:
            self._follow(request, lambda response: reply(seal(self._key, response)), now_s)

    def _follow(self, order: Order, respond: Callable[[Response], object], now_s: float) -> None:
        nonce, ticket = order.nonce, order.ticket
        if nonce in self._taken:
            result = self._taken[nonce][1]
            self._taken[nonce] = (now_s, result)
            respond(_outcome(nonce, result.result) if result.done() else Working(nonce))
        elif ticket.process != self._process:
            respond(Refused(nonce, "the station restarted meanwhile; see `sensorplan status`"))
        elif now_s - ticket.issued_s > TICKET_S:
            respond(Refused(nonce, "the order came too late, and was not carried out"))
        elif isinstance(order.action, Reading):
            respond(_outcome(nonce, partial(serve_reading, self._folder, order.action)))
        elif order.action is not None:
            # An order is forgotten only once its ticket has run out, so it cannot be taken twice.
            self._taken = {
                other: (heard_s, result)
                for other, (heard_s, result) in self._taken.items()
                if now_s - heard_s <= TICKET_S
            }
            result = Future()
            self._taken[nonce] = (now_s, result)
            respond(Working(nonce))
            result.add_done_callback(lambda done: respond(_outcome(nonce, done.result)))
            self._submit(Job(order.action, result))

    def _attend(self) -> None:
        while True:
            letters: list[tuple[bytes, Reply]] = []
            with suppress(queue.Empty):
                if (letter := self._mail.get(timeout=POLL_S)) is None:
                    return
                letters.append(letter)
            for client, message in inbox.collect(self._inbox, "*", inbox.ORDER):
                letters.append((message, partial(self._reply_by_file, client)))
            for message, reply in letters:
                try:
                    self.handle(message, reply, time.monotonic())
                except Exception:
                    log.exception("an order could not be handled")

    def _reply_by_file(self, client: str, message: bytes) -> None:
        with suppress(OSError):  # The client asks again.
            inbox.post(self._inbox, client, inbox.REPLY, message)


def _outcome(nonce: bytes, result: Callable[[], bytes]) -> Done | Refused:
    try:
        return Done(nonce, result())
    except (InputError, OperationError) as error:
        return Refused(nonce, str(error), isinstance(error, InputError))
