"""What can be read from a state folder: the station's status, and pages of its log."""

import math
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from runtime.accounts import Accounts
from runtime.plan import Plan
from runtime.planfile import parse
from runtime.service.journal import JournalReader
from runtime.service.ledger import Books, Health, load_books
from runtime.service.orders import Reading, ReadLog
from runtime.service.records import numbered
from runtime.service.schedule import next_slot, queries_per_day
from runtime.spec import DAY_S, Node

PAGE = 200


class NodeStatus(msgspec.Struct):
    """`energy_left` is None without a `battery`, and `days_left` also where it never runs out."""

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
    planned = set(plan.order)
    status.nodes = tuple(_node(plan, node, node.id in planned, books, now_s) for node in plan.nodes)
    return status


def _page(journal: JournalReader, wanted: ReadLog) -> bytes:
    after = wanted.after
    if wanted.last is not None:
        after = max(after, journal.before_last(wanted.kind, wanted.last))
    entries = journal.entries(wanted.kind, after, wanted.since_s, PAGE)
    return b"[%b]" % b",".join(numbered(*entry) for entry in entries)


def _node(plan: Plan, node: Node, planned: bool, books: Books, now_s: float) -> NodeStatus:
    accounts, health = books.accounts, books.health.get(node.id) or Health()
    spent = accounts.batteries[node.id].spent if node.id in accounts.batteries else 0.0
    left = max(0.0, accounts.energy_left(node, now_s))
    drain = node.idle - node.recharge + spent * _share_a_day(plan, accounts, now_s)
    state = health.state or ("not called yet" if planned else "not in the plan")
    empty = left < node.cost_of(1) + (0.0 if plan.travel.is_route else node.wake)
    return NodeStatus(
        id=node.id,
        state="battery empty" if empty else state,
        last_contact=_date(health.heard_s),
        last_value=health.value,
        spent=spent,
        energy_left=left if left < math.inf else None,
        days_left=left / drain if left < math.inf and drain > 0 else None,
    )


def _share_a_day(plan: Plan, accounts: Accounts, now_s: float) -> float:
    """Return what one day's queries spend, as a share of what all queries so far have spent."""
    if accounts.opened_s is None or not accounts.queries:
        return 0.0
    by_the_clock = DAY_S / max(DAY_S, now_s - accounts.opened_s)
    scheduled = queries_per_day(plan.schedule) / accounts.queries if plan.schedule else 0.0
    return max(scheduled, by_the_clock)


def _date(at_s: float | None) -> datetime | None:
    return None if at_s is None else datetime.fromtimestamp(round(at_s), UTC)
