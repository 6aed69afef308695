"""A station's books, and the two commits of each query.

Before a query's first frame, `reserve` records that it has begun, and its counters. `close` then
stores the answer, the accounts and the strategy's memory, and clears the reservation, in one
transaction. A reservation found on loading belongs to a query that never closed. It is charged
the most that it could have spent, once, and leaves an entry that says so.
"""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec

from runtime.accounts import Accounts
from runtime.answer import Answer, Spending
from runtime.contacts import Contacts
from runtime.driver import Outcome
from runtime.errors import InputError
from runtime.plan import Plan
from runtime.planfile import digest, parse
from runtime.service.clock import JumpWatch
from runtime.service.exposure import exposure
from runtime.service.journal import Entry, Journal, JournalReader, StoredPlan
from runtime.service.records import answer_record, numbered
from runtime.station import Station

INTERRUPTED = "the station stopped in mid-query; the most that it could have spent is presumed"


class Health(msgspec.Struct, array_like=True):
    """How a node's last call went, when it last replied, and what it last read."""

    state: str = ""
    heard_s: float | None = None
    value: float | None = None


class Books(msgspec.Struct):
    """`saved_s` is when the accounts were stored, by the clock that their own times follow."""

    accounts: Accounts = msgspec.field(default_factory=Accounts)
    health: dict[str, Health] = msgspec.field(default_factory=dict)
    saved_s: float | None = None


class Progress(msgspec.Struct):
    """`open_s` is the reservation: the time of a query that has begun and not closed."""

    contacts: Contacts = msgspec.field(default_factory=Contacts)
    served_s: float | None = None
    open_s: float | None = None


def load_books(journal: JournalReader) -> Books:
    return journal.load("books", Books) or Books()


class Ledger:
    """`station` is None until a plan is deployed. After a failed call, make a new ledger.

    `admit` sees each plan before it is taken up, and refuses it by raising InputError.
    """

    def __init__(self, journal: Journal, admit: Callable[[Plan], None] = lambda _: None) -> None:
        self.journal = journal
        self._admit = admit
        self.books = load_books(journal)
        self.progress = journal.load("progress", Progress) or Progress()
        self.station: Station | None = None
        self.plan_hash = ""
        self._watch = JumpWatch(self.books.saved_s, time.time(), time.monotonic())
        for stored in journal.plans():
            self.station, self.plan_hash = self._revive(stored), stored.hash
        if self.station and self.progress.open_s is not None:
            self._write_off(self.station, self.progress.open_s)

    def follow_clock(self) -> float:
        """Keep the accounts in step with a clock that was set, and return by how much it was."""
        jump_s = self._shift()
        if jump_s:
            self.save()
        return jump_s

    def reserve(self, at: datetime) -> None:
        self.progress.open_s = at.timestamp()
        self.journal.commit({"progress": self.progress})

    def close(self, outcome: Outcome, trouble: str = "") -> bytes:
        """Commit a query and return its JSON. If the disk refuses, the call may be repeated."""
        assert self.station is not None
        answer = outcome.answer
        self._note_health(outcome)
        self._shift()
        self.progress.open_s = None
        record = answer_record(self.station.plan, self.plan_hash, outcome, trouble)
        entry = Entry("answer", answer.at.timestamp(), msgspec.json.encode(record))
        state = self._state()
        if memory := self.station.strategy.memory():  # A plan with none leaves another's in place.
            state["memory"] = memory
        return numbered(self.journal.commit(state, entry), entry.json)

    def save(self) -> None:
        """Store what changed between queries."""
        self.journal.commit(self._state())

    def deploy(self, file: bytes) -> None:
        """Check a plan and switch to it, unless it is the one that already runs."""
        plan = parse(file, Plan)
        stored = StoredPlan(digest(plan), time.time(), file)
        if stored.hash == self.plan_hash:
            return
        _rehearse(plan)
        station = self._revive(stored, plan)
        self.journal.push_plan(stored, self._state())
        self.station, self.plan_hash = station, stored.hash

    def roll_back(self) -> None:
        plans = self.journal.plans(2)
        if len(plans) < 2:
            raise InputError("the station has no earlier plan to return to")
        station = self._revive(plans[1])
        self.journal.pop_plan(self._state())
        self.station, self.plan_hash = station, plans[1].hash

    def replace_batteries(self, node_ids: tuple[str, ...]) -> None:
        roster = {node.id for node in self.station.plan.nodes} if self.station else set()
        if unknown := [node for node in node_ids if node not in roster]:
            raise InputError(
                f"the running plan has no node {unknown[0]!r}; `sensorplan status` lists the nodes"
            )
        for node_id in node_ids:
            self.books.accounts.replace_battery(node_id, time.time())
        self.save()

    def _revive(self, stored: StoredPlan, plan: Plan | None = None) -> Station:
        plan = plan or parse(stored.file, Plan)
        self._admit(plan)
        memory = self.journal.load("memory", bytes) or b""
        return Station(plan, self.books.accounts, memory)

    def _shift(self) -> float:
        jump_s = self._watch.jump(time.time(), time.monotonic())
        if jump_s:
            self.books.accounts.shift(jump_s)
            for health in self.books.health.values():
                health.heard_s = health.heard_s and health.heard_s + jump_s
        return jump_s

    def _state(self) -> dict[str, object]:
        if self.books.accounts.opened_s is not None:
            self.books.saved_s = time.time()
        return {"books": self.books, "progress": self.progress}

    def _note_health(self, outcome: Outcome) -> None:
        for visit in outcome.answer.visits:
            health = self.books.health.setdefault(visit.node, Health())
            health.state = "fault" if visit.fault else "ok" if visit.count else "silent"
            if visit.replied:
                health.heard_s = outcome.answer.at.timestamp()
            if visit.count:
                health.value = visit.mean
        for node_id in outcome.clashes:
            self.books.health.setdefault(node_id, Health()).state = "clash"

    def _write_off(self, station: Station, at_s: float) -> None:
        plan, accounts = station.plan, self.books.accounts
        if accounts.opened_s is None:
            accounts.opened_s = at_s
            self._watch = JumpWatch(at_s, time.time(), time.monotonic())
        total, shares = exposure(plan, accounts, at_s)
        for node, energy in shares.items():
            accounts.charge(plan.nodes[node], energy, at_s)
        at = datetime.fromtimestamp(at_s, UTC)
        answer = Answer(at, "no_data", (), (), None, Spending(presumed=total), (), ())
        accounts.settle(answer, plan.budget)
        self.close(Outcome(answer, (), 0.0, 0, 0, 0, 0.0), INTERRUPTED)


def _rehearse(plan: Plan) -> None:
    """Run a query on made-up readings, so that a plan which cannot run replaces none that can."""
    try:
        ZoneInfo(plan.schedule.timezone if plan.schedule else plan.timezone)
        Station(plan).query(lambda _: 0.0)
    except ZoneInfoNotFoundError as error:
        raise InputError(f"the plan's time zone is unknown here: {error.args[0]}") from error
    except Exception as error:
        raise InputError(f"the plan does not run ({error!r}); plan again") from error
