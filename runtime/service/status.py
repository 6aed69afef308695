"""What can be read from a state folder: the station's status, and pages of its log."""

import math
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from runtime.contacts import Contact
from runtime.plan import Plan
from runtime.planfile import parse
from runtime.relay.routes import Routes
from runtime.service.journal import JournalReader
from runtime.service.ledger import Books, Health, Progress, load_books
from runtime.service.orders import Reading, ReadLog
from runtime.service.records import numbered
from runtime.service.schedule import next_slot, queries_per_day
from runtime.spec import DAY_S, Node

PAGE = 200
FORECAST_UNTIL_S = 3 * DAY_S  # A younger battery has too short a record to project from.


class NodeStatus(msgspec.Struct):
    """`spent` is what queries have taken from its present battery.

    `energy_left` is None without a `battery`, and `days_left` also where it never runs out.
    """

    id: str
    state: str
    last_contact: datetime | None
    last_value: float | None
    spent: float
    energy_left: float | None
    days_left: float | None


class Status(msgspec.Struct):
    """`previous` is the plan that a rollback would return to. `balance` is against the average."""

    station: str
    running: bool
    trouble: str | None
    network: str | None = None
    question: str | None = None
    plan: str | None = None
    previous: str | None = None
    deployed: datetime | None = None
    queries: int = 0
    next_query: datetime | None = None
    balance: float | None = None
    last_answer: dict[str, Any] | None = None
    nodes: tuple[NodeStatus, ...] = ()


def serve_reading(folder: Path, reading: Reading) -> bytes:
    with JournalReader(folder) as journal:
        if isinstance(reading, ReadLog):
            return _page(journal, reading)
        return msgspec.json.encode(read_status(journal, time.time()))


def read_status(journal: JournalReader, now_s: float) -> Status:
    running = journal.in_use()
    status = Status(journal.id, running, (running and journal.load("trouble", str)) or None)
    plans = journal.plans(2)
    if not plans:
        return status
    plan, books = parse(plans[0].file, Plan), load_books(journal)
    status.network, status.question = plan.name, plan.question.in_words()
    status.plan, status.deployed = plans[0].hash, _date(plans[0].at_s)
    status.previous = plans[1].hash if plans[1:] else None
    status.queries = books.accounts.queries
    if plan.schedule and running:
        status.next_query = _date(next_slot(plan.schedule, now_s))
    if plan.budget.average is not None:
        status.balance = books.accounts.balance
    status.last_answer = next(iter(msgspec.json.decode(_page(journal, ReadLog(last=1)))), None)
    daily = _daily_forecast(plan)
    nodes, roster = list(plan.nodes), {node.id for node in plan.nodes}
    if plan.routes:
        _note_radios(plan.routes, journal, books)
        nodes += [Node(radio) for radio in plan.routes.radios if radio not in roster]
    status.nodes = tuple(
        _node(plan, node, daily.get(index), books, now_s) for index, node in enumerate(nodes)
    )
    return status


def _note_radios(routes: Routes, journal: JournalReader, books: Books) -> None:
    """A relayed query visits nodes unseen, so their health is what the last audit found."""
    contacts = (journal.load("progress", Progress) or Progress()).contacts.nodes
    for radio in routes.radios:
        contact, health = contacts.get(radio, Contact()), books.health.setdefault(radio, Health())
        health.heard_s = max(filter(None, (health.heard_s, contact.audited_s)), default=None)
        if contact.misses:
            health.state = "silent"
        else:
            health.state = "not called yet" if contact.boot is None else "ok"


def _page(journal: JournalReader, wanted: ReadLog) -> bytes:
    after = wanted.after
    if wanted.last is not None:
        after = max(after, journal.before_last(wanted.kind, wanted.last))
    entries = journal.entries(wanted.kind, after, wanted.since_s, PAGE)
    return b"[%b]" % b",".join(numbered(*entry) for entry in entries)


def _node(plan: Plan, node: Node, daily: float | None, books: Books, now_s: float) -> NodeStatus:
    accounts, health = books.accounts, books.health.get(node.id) or Health()
    left, days = max(0.0, accounts.energy_left(node, now_s)), accounts.days_left(node, now_s)
    if accounts.battery_age_s(node, now_s) < FORECAST_UNTIL_S:
        drain = node.idle - node.recharge + (daily or 0.0)
        days = left / drain if drain > 0 else math.inf
    state = health.state or ("not in the plan" if daily is None else "not called yet")
    empty = left < node.cost_of(1) + (0.0 if plan.travel.is_route else node.wake)
    return NodeStatus(
        id=node.id,
        state="battery empty" if empty else state,
        last_contact=_date(health.heard_s),
        last_value=health.value,
        spent=accounts.batteries[node.id].spent if node.id in accounts.batteries else 0.0,
        energy_left=left if left < math.inf else None,
        days_left=days if days < math.inf else None,
    )


def _daily_forecast(plan: Plan) -> dict[int, float]:
    """Return what the plan expects each stop to spend on a day's scheduled queries."""
    queries = queries_per_day(plan.schedule) if plan.schedule else 0.0
    daily = dict.fromkeys(plan.tour, 0.0)
    for node, chance, energy in zip(
        plan.tour, plan.forecast.visits, plan.forecast.energy, strict=False
    ):
        wake = 0.0 if plan.travel.is_route else plan.nodes[node].wake
        daily[node] = queries * (energy + chance * wake)
    return daily


def _date(at_s: float | None) -> datetime | None:
    return None if at_s is None else datetime.fromtimestamp(int(at_s), UTC)
