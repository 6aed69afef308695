"""One plan's queries on a real connection, for `run` and the service alike."""

import logging
import math
import threading
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

import msgspec

from runtime.contacts import Contacts
from runtime.driver import Driver, Hooks, Outcome, Patience
from runtime.executor import Query
from runtime.keys import Keys
from runtime.links.connection import OUTAGE_S, Connection
from runtime.links.port import PortLink
from runtime.station import Station

log = logging.getLogger(__name__)


class Runner:
    """No node is called while the link is down, so an outage drains no battery's account."""

    def __init__(
        self,
        station: Station,
        keys: Keys,
        connection: Connection,
        stop: threading.Event,
        stop_wait_s: float = Patience().stop_s,
        contacts: Contacts | None = None,
        reserve: Callable[[Query], None] = lambda _: None,
        silent: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._plan = plan = station.plan
        self._connection = connection
        self._stop = stop
        self._zone = ZoneInfo(plan.schedule.timezone if plan.schedule else plan.timezone)
        self._outage_s = min(OUTAGE_S, plan.question.deadline_s or OUTAGE_S)
        self._trouble = ""
        self._heading_out = False
        self._noise = 0
        patience = Patience(reply_s=connection.timeout_s, stop_s=stop_wait_s)
        connection.devices.follow(plan.nodes)
        device = partial(connection.devices.visit, stopping=self._must_end)
        hooks = Hooks(reserve, self._head_for, self._must_end, device, silent)
        self._driver = Driver(station, keys, connection.link, contacts, patience, hooks)
        self.needs_tending = self._driver.needs_tending

    def query(self) -> tuple[Outcome, str]:
        """Run a query, and say what cut it short, if anything did."""
        self._trouble = ""
        outcome = self._driver.query(datetime.now(self._zone))
        if self._heading_out:
            self._head_for(None)
        deadline_s = self._plan.question.deadline_s or math.inf
        if outcome.duration_s >= deadline_s and outcome.answer.status != "ok":
            self._trouble = self._trouble or f"the query reached its deadline of {deadline_s:g} s"
        outcome = replace(outcome, answer=self._connection.devices.dated(outcome.answer))
        if isinstance(link := self._connection.link, PortLink):
            outcome = replace(outcome, ignored=outcome.ignored + link.noise - self._noise)
            self._noise = link.noise
        return outcome, self._trouble

    def tend(self, seconds: float) -> None:
        """Look after sleeping nodes or a relay between queries, for at most this long."""
        if self._connection.link.up(0):
            self._trouble = ""
            self._driver.tend(seconds)

    def _must_end(self) -> bool:
        if not self._trouble:
            up = self._connection.wait_until_up(self._stop, self._outage_s)
            if self._stop.is_set():
                self._trouble = "the query was stopped before its end"
            elif not up:
                self._trouble = self._connection.link.trouble or "the link is down"
        return bool(self._trouble)

    def _head_for(self, node_id: str | None) -> None:
        """Tell a collector where to go. None ends the round."""
        plan, broker = self._plan, self._connection.broker
        self._heading_out = node_id is not None
        if node_id is None:
            at = plan.travel.start if plan.travel.returns else None
            log.info("the round is over%s", ": return to the start" if plan.travel.returns else "")
        else:
            at = next(node.at for node in plan.nodes if node.id == node_id)
            log.info("next stop: %s%s", node_id, f" at {', '.join(map(str, at))}" if at else "")
        if broker:
            message = {"node": node_id, "at": at, "done": node_id is None}
            broker.retain(broker.address.topic("next", plan.name), msgspec.json.encode(message))
