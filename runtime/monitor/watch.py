"""The live monitor, one slot at a time: choose, reserve, sample, learn, commit, publish.

Batteries are kept in the station's own accounts, and the `Monitor`'s budgets follow them. With a
journal, a slot is reserved before its first frame. A reservation found on loading is charged the
most that it could have spent, once, and teaches nothing.
"""

import logging
import math
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Literal, NamedTuple

import msgspec

from runtime.contacts import COUNTERS_PER_QUERY, Contacts
from runtime.errors import InputError
from runtime.monitor.sampling import Sampled, Sampler
from runtime.monitor.terms import Subject, Terms
from runtime.node.rule import from_steps, to_steps
from runtime.service.journal import Entry, Journal
from runtime.service.ledger import Books, load_books
from runtime.spec import Node

log = logging.getLogger(__name__)

FIRST_REST = 4
REST_DOUBLINGS = 8
MOST_UNSENT = 1000


class Event(msgspec.Struct):
    """`id` is the slot's number, so that a reader can drop a message that came twice."""

    id: int
    network: str
    node: str
    value: float
    at: datetime


class Reservation(NamedTuple):
    node: str
    energy: float
    at_s: float


class Tally(msgspec.Struct, array_like=True):
    """`silences` counts the slots in which a node gave no reading, and `streak` the latest run."""

    events: int = 0
    silences: int = 0
    streak: int = 0
    spent: float = 0.0


class Progress(msgspec.Struct):
    """`unsent` holds the events that the broker has not had yet."""

    version: Literal[1]
    subject: Subject
    slots: int = 0
    memory: bytes = b""
    contacts: Contacts = msgspec.field(default_factory=Contacts)
    tallies: dict[str, Tally] = msgspec.field(default_factory=dict)
    unsent: list[bytes] = msgspec.field(default_factory=list)
    served_s: float | None = None


class Watch:
    """Times are Unix seconds. Call `begin` before the first slot."""

    def __init__(
        self, terms: Terms, journal: Journal | None = None, new_batteries: tuple[str, ...] = ()
    ) -> None:
        self.terms = terms
        self._new_batteries = new_batteries
        self._journal = journal
        self._nodes = {node.id: node for node in terms.nodes}
        self._level = terms.subject.question.alarm or 0.0
        self._digits = _digits_near(self._level)
        self.books = load_books(journal) if journal else Books()
        self.progress = _resumed(terms.subject, journal)
        self.monitor = terms.monitor(self.progress.memory)
        for node in terms.nodes:
            self.progress.tallies.setdefault(node.id, Tally())
        if journal and (lost := journal.load("monitor slot", list[Reservation])):
            self._write_off(lost[0])

    def energy_left(self, node: Node, at_s: float) -> float:
        return self.books.accounts.energy_left(node, at_s)

    def begin(self, at_s: float) -> None:
        if self.books.accounts.opened_s is None:
            self.books.accounts.opened_s = at_s
        for node_id in self._new_batteries:
            self.books.accounts.replace_battery(node_id, at_s)
        for node in self.terms.nodes:
            self._sync(node, at_s)
        self.save(at_s)

    def slot(self, sampler: Sampler, at_s: float) -> Event | None:
        """Run one slot, and return the event that it caught."""
        self.progress.slots += 1
        node = self._choose(at_s)
        event = None
        if node is not None:
            attempts = max(1, self.terms.attempts(node, self._spare(node, at_s)))
            sampler.caller.begin()
            if self._journal:
                most = attempts * node.wake + node.cost_of(1)
                self._journal.commit({"monitor slot": [Reservation(node.id, most, at_s)]})
            event = self._learn(node, sampler.sample(node, self._digits, attempts), at_s)
            self._sync(node, at_s)
        self.save(at_s, event)
        return event

    def publish(self, send: Callable[[bytes], bool]) -> None:
        """Hand the events not yet sent to `send`, oldest first, for as long as it takes them."""
        unsent = self.progress.unsent
        while unsent and send(unsent[0]):
            del unsent[0]

    def save(self, at_s: float, event: Event | None = None) -> None:
        entry = None
        if event:
            entry = Entry("event", at_s, msgspec.json.encode(event))
            self.progress.unsent.append(entry.json)
            del self.progress.unsent[:-MOST_UNSENT]
        self.books.saved_s = at_s
        if self._journal:
            self.progress.memory = self.monitor.memory()
            state = {"books": self.books, "monitor": self.progress, "monitor slot": []}
            self._journal.commit(state, entry)

    def _choose(self, at_s: float) -> Node | None:
        """Idle draw and pauses move batteries behind the monitor's back, so each has its turn."""
        nodes = self.terms.nodes
        self._sync(nodes[self.monitor.elapsed % len(nodes)], at_s)
        while (chosen := self.monitor.choose()) is not None:
            node = self._nodes[chosen]
            if self.terms.charges(node, self._spare(node, at_s)) >= 1:
                return node
            self.monitor.set_budget(chosen, 0)
        return None

    def _learn(self, node: Node, sampled: Sampled, at_s: float) -> Event | None:
        report, tally, event = sampled.report, self.progress.tallies[node.id], None
        if report is None or not report.count:
            if not tally.streak:
                cause = "a reading outside `valid`" if report and report.fault else "no reading"
                log.warning("%s gave %s, and is set aside for a while", node.id, cause)
            self.monitor.skip(node.id, rest_after(tally.streak))
            tally.silences += 1
            tally.streak += 1
        else:
            excess = report.total - to_steps(self._level, self._digits)
            if is_event := excess * self.terms.subject.question.sign > 0:
                value, at = (
                    from_steps(report.total, self._digits),
                    datetime.fromtimestamp(at_s, UTC),
                )
                network = self.terms.subject.network
                event = Event(self.progress.slots, network, node.id, value, at)
            self.monitor.update(node.id, is_event)
            tally.events += is_event
            tally.streak = 0
        if self.terms.charge == "sample" or event or sampled.presumed:
            self._charge(node, sampled.energy, at_s)
        return event

    def _charge(self, node: Node, energy: float, at_s: float) -> None:
        self.books.accounts.charge(node, energy, at_s)
        self.progress.tallies[node.id].spent += energy

    def _spare(self, node: Node, at_s: float) -> float:
        age_s = at_s - (self.books.accounts.opened_s or 0.0)
        return self.energy_left(node, at_s) - self.terms.kept_for_idling(node, age_s)

    def _sync(self, node: Node, at_s: float) -> None:
        self.monitor.set_budget(node.id, self.terms.charges(node, self._spare(node, at_s)))

    def _write_off(self, lost: Reservation) -> None:
        if node := self._nodes.get(lost.node):
            log.warning("the last slot was cut short; %s is presumed to have spent", node.id)
            self._charge(node, lost.energy, lost.at_s)
            self.monitor.skip(node.id)
        self.progress.slots += 1
        self.progress.contacts.counter += COUNTERS_PER_QUERY
        self.save(lost.at_s)


def rest_after(streak: int) -> int:
    """Return for how many slots to set aside a node that had been silent `streak` times before."""
    return FIRST_REST << min(streak, REST_DOUBLINGS)


def _digits_near(level: float) -> int:
    """Keep six significant digits at the level, which a board's 32-bit floats still get right."""
    return max(-30, min(30, 5 - math.floor(math.log10(abs(level) or 1.0))))


def _resumed(subject: Subject, journal: Journal | None) -> Progress:
    progress = journal and journal.load("monitor", Progress)
    if not (journal and progress):
        if journal and subject.emulated and journal.plans():
            raise InputError(f"{journal.path.parent} is a real station's: give another --state")
        return Progress(1, subject)
    before = progress.subject
    if (before.network, before.emulated) != (subject.network, subject.emulated):
        kind = "emulated" if before.emulated else "real"
        raise InputError(
            f"{journal.path.parent} belongs to the {kind} nodes of {before.network!r}: "
            "give another --state"
        )
    if before.in_words() != subject.in_words():
        log.warning("the alarm level has changed, so rates are learned afresh; batteries carry on")
        progress.subject, progress.memory, progress.tallies = subject, b"", {}
    return progress
