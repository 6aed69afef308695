"""Runs a station's queries over a link, one visit after another."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from runtime.answer import Answer
from runtime.caller import Call, Caller, Tally
from runtime.caller import Patience as Patience
from runtime.contacts import Contacts
from runtime.executor import Query
from runtime.keys import Keys
from runtime.link import Link
from runtime.plan import Plan
from runtime.policy import Visit
from runtime.relay.relaying import Relaying
from runtime.sleepers import Sleepers, greeting_gap_s
from runtime.station import Station


def _ignore(_: object) -> None:
    pass


@dataclass(frozen=True)
class Hooks:
    """How the driver's owner takes part in a query.

    `reserve` is called once a query, after the counters have moved on and before any frame is
    sent. `heading` names a collector's next stop. `stopping` is polled, and ends the query when
    true. `device` opens and closes the visit to a node that is someone else's MQTT device.
    `silent` names a node as soon as it has been given up on.
    """

    reserve: Callable[[Query], None] = _ignore
    heading: Callable[[str], None] = _ignore
    stopping: Callable[[], bool] = bool
    device: Callable[[Query, Visit], None] | None = None
    silent: Callable[[str], None] = _ignore


@dataclass(frozen=True, slots=True)
class Outcome:
    """An answer, and how the link behaved. `clashes` are the ids to which two nodes answered.

    `upkeep` is the energy spent since the last query on lining up sleeping nodes, or on installing
    and auditing a relay.
    """

    answer: Answer
    clashes: tuple[str, ...]
    duration_s: float
    attempts: int
    refusals: int
    ignored: int
    upkeep: float


def cut_short(answer: Answer) -> Answer:
    """Mark the answer of a query that ended before its plan was done."""
    if any(visit.count for visit in answer.visits):
        return replace(answer, status="degraded")
    return replace(answer, status="no_data", chosen=(), estimates=(), runner_up=None)


class Driver:
    def __init__(
        self,
        station: Station,
        keys: Keys,
        link: Link,
        contacts: Contacts | None = None,
        patience: Patience | None = None,
        hooks: Hooks | None = None,
    ) -> None:
        self.station = station
        self._link = link
        self._hooks = hooks or Hooks()
        self._caller = Caller(keys, link, contacts, patience, self._hooks.stopping)
        self._sleepers = Sleepers(station, self._caller)
        self._stakes = _Stakes(station.plan)
        self._relaying = Relaying(station, self._caller, keys) if station.plan.routes else None
        self._is_route = station.plan.travel.is_route
        self._outage = 0
        self.contacts = self._caller.contacts
        self.needs_tending = bool(self._sleepers.offsets or self._relaying)

    def query(self, at: datetime | None = None) -> Outcome:
        """Run one query to its end, its deadline, or the moment that it is told to stop."""
        plan, caller, started_s = self.station.plan, self._caller, self._link.now()
        until_s = started_s + (plan.question.deadline_s or math.inf)
        query = self.station.begin(at)
        if self._sleepers.offsets:
            self._sleepers.set_clock(query.at)
        caller.begin()
        self._outage = 0
        self._hooks.reserve(query)
        if self._relaying:
            answer = self._relaying.query(query, until_s)
        elif self._run(query, until_s):
            answer = self.station.finish(query)
        else:
            answer = cut_short(self.station.finish(query))
        clashes = tuple(sorted(caller.clashes))
        if clashes and answer.status == "ok":
            answer = replace(answer, status="degraded")
        keeper = self._relaying.installer if self._relaying else self._sleepers
        tally, upkeep = caller.tally, keeper.upkeep
        caller.tally, keeper.upkeep = Tally(), 0.0
        caller.clashes.clear()
        duration_s = self._link.now() - started_s
        return Outcome(
            answer, clashes, duration_s, tally.attempts, tally.refusals, tally.ignored, upkeep
        )

    def tend(self, seconds: float, at: datetime | None = None) -> None:
        """Between queries, spend up to `seconds` on sleeping nodes' windows or a relay's slices.

        It returns at once when nothing falls due in that time. A slice once begun is finished.
        """
        at, until_s = at or datetime.now(UTC), self._link.now() + seconds
        if self._relaying:
            self._relaying.installer.tend(at.timestamp(), until_s, math.inf)
        elif self._sleepers.offsets:
            self._sleepers.set_clock(at)
            self._sleepers.tend(until_s)

    def _run(self, query: Query, until_s: float) -> bool:
        """Make the query's visits, and say whether there was time for them all."""
        while not self._hooks.stopping() and self._link.now() < until_s:
            visit = query.next_visit()
            if visit is None:
                return True
            if not self._visit(query, visit, until_s):
                break
        return False

    def _visit(self, query: Query, visit: Visit, until_s: float) -> bool:
        """Open and close one visit, and say whether the query can go on."""
        plan, caller = query.plan, self._caller
        node = plan.nodes[visit.node]
        if node.device and self._hooks.device:
            self._hooks.device(query, visit)
            return True
        call = _PaidCall(caller, query, visit, self._stakes)
        call.until_s, call.outage = until_s, self._outage
        status = None
        if self._is_route:
            self._hooks.heading(node.id)
            call.wait_for_arrival()
        elif node.listen:
            misses = call.peer.contact.misses
            status = self._sleepers.rouse(visit.node, until_s)
            if status is None:
                query.give_up(visit, may_have_sampled=False)
                later = plan.tour[plan.tour.index(visit.node) + 1 :]
                missed = call.peer.contact.misses > misses
                return missed or any(plan.nodes[stop].listen is None for stop in later)
            self._sleepers.hurry(call, status)
            call.greets, call.heard = False, True
        report = caller.visit(call, visit.rule, plan.digits, node.valid)
        self._outage = 0 if call.heard else self._outage + (call.peer.contact.misses == 1)
        if report is None:
            query.give_up(visit, call.exposed)
            self._hooks.silent(node.id)
            return True
        query.deliver(visit, report)
        if status is not None and status.boot == call.peer.contact.boot:
            self._sleepers.line_up(status, until_s)
        return True


class _Stakes:
    """The most that may ride on a node not yet heard from, so that a dead one leaves enough."""

    def __init__(self, plan: Plan) -> None:
        budget = plan.budget
        average = None if budget.average is None else budget.average + plan.overdraft
        sensing, travel, total, credit = (
            math.inf if limit is None else limit
            for limit in (budget.sensing, budget.travel, budget.total, average)
        )
        self.allowance = min(sensing / 2, total / 4, credit / 4)
        self.wakes = min(travel, total, credit) / 2


class _PaidCall(Call):
    """A call whose attempts and lost readings come out of a query's budgets."""

    def __init__(self, caller: Caller, query: Query, visit: Visit, stakes: _Stakes) -> None:
        node = self._node = query.plan.nodes[visit.node]
        super().__init__(caller.peer(node.id), caller.patience, node.reading_s * visit.rule.limit)
        self._query, self._visit, self._stakes, self._link = query, visit, stakes, caller.link
        self.greets = visit.allowance > stakes.allowance and not self._is_last

    @property
    def _is_last(self) -> bool:
        return self._visit.node == self._query.plan.tour[-1]

    def wait_for_arrival(self) -> None:
        """Keep calling for as long as a collector may take to reach it and find it awake."""
        self._leave_s = self._link.now() + self.patience.stop_s
        if listen := self._node.listen:
            self._leave_s += listen.every_s
            self.wait_s = min(self.wait_s, 2 * greeting_gap_s(listen))
            self.greets = True

    def again(self) -> bool:
        if self._query.plan.travel.is_route:
            return super().again() if self.heard else self._link.now() < self._leave_s
        staked = (self.failures + 1) * self._node.wake
        if staked > self._stakes.wakes and not (self.heard or self._is_last):
            return False
        return super().again() and self._query.retry(self._visit)

    def write_off(self) -> bool:
        return self._query.presume(self._visit)
