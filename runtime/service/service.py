"""The station's main loop. One thread runs queries and makes changes, so they never overlap."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import msgspec

from runtime.devices.homeassistant import DEFAULT_PREFIX, Discovery
from runtime.driver import Patience
from runtime.errors import InputError, OperationError
from runtime.keys import Keys
from runtime.links.broker import Broker
from runtime.links.connection import Connection
from runtime.service.desk import Desk, Job
from runtime.service.journal import Journal
from runtime.service.ledger import Ledger
from runtime.service.orders import Ask, Change, Deploy, NewBattery
from runtime.service.records import numbered
from runtime.service.runner import Runner
from runtime.service.schedule import Timetable, next_slot

log = logging.getLogger(__name__)

TICK_S = 0.25
RETRY_S = 2.0
SETTLE_S = 5.0  # A link that is down for less than this is not worth reporting.


@dataclass(frozen=True)
class Settings:
    """`open_requests` lets any message on `PREFIX/ask/NETWORK` start a query, without the key.

    `home_assistant` is the prefix under which it discovers devices, or None to announce nothing.
    """

    open_requests: bool = False
    stop_wait_s: float = Patience().stop_s
    home_assistant: str | None = DEFAULT_PREFIX


class Service:
    """`on_answer` is given each answer's JSON, once it is safely in the journal."""

    def __init__(
        self,
        journal: Journal,
        keys: Keys,
        connection: Connection,
        stop: threading.Event,
        settings: Settings,
        on_answer: Callable[[bytes], None],
    ) -> None:
        self._journal = journal
        self._id = journal.id
        self._keys = keys
        self._connection = connection
        self._stop = stop
        self._settings = settings
        self._on_answer = on_answer
        self._jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._requested = False
        self._trouble: str | None = None
        self._link_up_s = time.monotonic()
        self._sound = True
        self._discovery = None
        if connection.broker and settings.home_assistant:
            self._discovery = Discovery(connection.broker, self._id, settings.home_assistant)
        self._load()
        self._timetable = Timetable(self._ledger.progress.served_s)

    def run(self) -> None:
        """Serve until `stop` is set."""
        desk = Desk(self._journal.path.parent, self._id, self._keys.deploy, self._jobs.put)
        with desk:
            if broker := self._connection.broker:
                self._listen(broker, desk)
            log.info("station %s is running", self._id)
            while not self._stop.is_set():
                try:
                    self._step()
                except Exception as error:  # Unattended, it must outlive a full disk or a bug.
                    self._fail(error)
            self._refuse_waiting("the station was stopped before it came to the order")
        log.info("stopped")

    def _step(self) -> None:
        if not self._sound:
            self._load()
            self._ledger.save()
            self._sound = True
        self._watch_link()
        try:
            job = self._jobs.get(timeout=self._idle())
        except queue.Empty:
            job = None
        if jump_s := self._ledger.follow_clock():
            log.warning("the clock was set by %+.0f s; the accounts moved with it", jump_s)
        if job:
            self._serve(job)
        if self._is_due() and not self._stop.is_set():
            self._query()

    def _idle(self) -> float:
        """Look after sleeping nodes or a relay, and return how long the loop may then wait."""
        station, now_s = self._ledger.station, time.time()
        schedule = station and station.plan.schedule
        wait_s = min(TICK_S, next_slot(schedule, now_s) - now_s) if schedule else TICK_S
        if station and self._runner and self._runner.needs_tending and self._jobs.empty():
            kept = (station.accounts, self._ledger.progress.contacts)
            started_s, before = time.monotonic(), msgspec.msgpack.encode(kept)
            self._runner.tend(wait_s)
            if msgspec.msgpack.encode(kept) != before:
                self._ledger.save()
            wait_s -= time.monotonic() - started_s
        return max(0.0, wait_s)

    def _is_due(self) -> bool:
        station = self._ledger.station
        requested, self._requested = self._requested, False
        schedule = station and station.plan.schedule
        if schedule and self._timetable.take(schedule, time.time(), time.monotonic()):
            self._ledger.progress.served_s = self._timetable.served_s
            return True
        return requested

    def _query(self) -> bytes:
        if self._runner is None:
            raise InputError("the station has no plan yet; send one with `sensorplan deploy`")
        outcome, trouble = self._runner.query()
        while True:
            try:
                json = self._ledger.close(outcome, trouble)
                break
            except OperationError as error:
                if self._stop.is_set():
                    raise
                self._report(f"an answer is waiting to be stored: {error}")
                self._pause(error)
        self._publish(json)
        self._on_answer(json)
        return json

    def _serve(self, job: Job) -> None:
        try:
            job.result.set_result(self._change(job.change))
        except InputError as error:
            log.warning("refused an order: %s", error)
            job.result.set_exception(error)
        except Exception as error:
            job.result.set_exception(OperationError(f"the station could not do it: {error}"))
            raise

    def _change(self, change: Change) -> bytes:
        if isinstance(change, Ask):
            return self._query()
        if isinstance(change, NewBattery):
            self._ledger.replace_batteries(change.nodes)
            log.info("new battery in %s", ", ".join(change.nodes))
            return self._receipt(nodes=change.nodes)
        before = self._ledger.plan_hash or None
        if isinstance(change, Deploy):
            self._ledger.deploy(change.file)
        else:
            self._ledger.roll_back()
        if self._ledger.plan_hash != before:
            self._take_up_plan()
        return self._receipt(replaced=before)

    def _receipt(self, **fields: object) -> bytes:
        assert self._ledger.station is not None
        plan = self._ledger.station.plan
        return msgspec.json.encode(
            {
                "station": self._id,
                "network": plan.name,
                "question": plan.question.in_words(),
                "plan": self._ledger.plan_hash,
                "scheduled": plan.schedule is not None,
                **fields,
            }
        )

    def _load(self) -> None:
        """Take everything from the journal, dropping whatever was half done."""
        devices = self._connection.devices
        self._ledger = Ledger(self._journal, lambda plan: devices.follow(plan.nodes))
        self._take_up_plan()
        for entry in self._journal.entries("answer", self._journal.before_last("answer", 1)):
            self._publish(numbered(*entry))

    def _take_up_plan(self) -> None:
        """Make ready for the ledger's plan: on starting, and after each deploy or rollback."""
        ledger, station = self._ledger, self._ledger.station
        self._runner: Runner | None = None
        if station is None:
            log.info("no plan yet: waiting for `sensorplan deploy`")
            return
        self._runner = Runner(
            station,
            self._keys,
            self._connection,
            self._stop,
            self._settings.stop_wait_s,
            ledger.progress.contacts,
            lambda query: ledger.reserve(query.at),
        )
        if self._discovery:
            self._discovery.announce(station.plan)
        if self._sound:
            log.info("plan %.12s for %s", ledger.plan_hash, station.plan.name)

    def _listen(self, broker: Broker, desk: Desk) -> None:
        topic = broker.address.topic
        reply = partial(broker.publish, topic("receipt"))
        broker.subscribe(topic("order"), lambda _, message, __: desk.deliver(message, reply))

        def ask(asked: str, _: bytes, retained: bool) -> None:
            station = self._ledger.station
            if station and asked == topic("ask", station.plan.name) and not retained:
                self._requested = True
                if self._jobs.empty():
                    self._jobs.put(None)

        if self._settings.open_requests:
            broker.subscribe(f"{topic('ask')}/+", ask)

    def _publish(self, json: bytes) -> None:
        if broker := self._connection.broker:
            network = msgspec.json.decode(json, type=_Named).network
            broker.retain(broker.address.topic("answer", network), json)

    def _watch_link(self) -> None:
        link = self._connection.link
        if link.up(0):
            self._link_up_s = time.monotonic()
        self._report(link.trouble if time.monotonic() - self._link_up_s > SETTLE_S else "")

    def _fail(self, error: Exception) -> None:
        self._sound = False
        if not isinstance(error, OperationError):
            log.error("an unexpected failure", exc_info=error)
        self._report(f"no query can run: {error}")
        self._pause(error)

    def _report(self, trouble: str) -> None:
        """Say once what is wrong, in the log, on the broker and to `status`."""
        if trouble == self._trouble:
            return
        if trouble:
            log.warning("%s", trouble)
        elif self._trouble:
            log.info("back to normal")
        self._trouble = trouble
        if broker := self._connection.broker:
            broker.retain(broker.address.topic("station", self._id, "trouble"), trouble.encode())
        with suppress(OperationError):
            self._journal.commit({"trouble": trouble})

    def _pause(self, error: Exception) -> None:
        """Wait before trying again, and meanwhile tell those who send orders what is wrong."""
        until_s = time.monotonic() + RETRY_S
        while time.monotonic() < until_s and not self._stop.is_set():
            time.sleep(TICK_S)
            self._refuse_waiting(f"the station can change nothing now: {error}")

    def _refuse_waiting(self, reason: str) -> None:
        while not self._jobs.empty():
            if job := self._jobs.get():
                job.result.set_exception(OperationError(reason))


class _Named(msgspec.Struct):
    network: str
