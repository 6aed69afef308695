"""A plan ready to be queried, with what it remembers from one query to the next."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from numbers import Real
from zoneinfo import ZoneInfo

from runtime.accounts import Accounts
from runtime.answer import Answer
from runtime.errors import InputError
from runtime.executor import Query
from runtime.fitted.strategy import FittedStrategy
from runtime.legs import Legs
from runtime.node.rule import take_readings
from runtime.plan import Plan
from runtime.policy import Strategy
from runtime.purse import Purse
from runtime.stated.rules import StatedRules
from runtime.stated.strategy import StatedStrategy

Sensors = Callable[[str], float | None]


class Station:
    """Answers queries by a plan. `accounts` and `memory` resume an earlier station's work."""

    def __init__(self, plan: Plan, accounts: Accounts | None = None, memory: bytes = b"") -> None:
        if not isinstance(plan, Plan):
            raise InputError("Station() takes a plan, as plan(network) or load_plan(path) returns")
        self.plan = plan
        self.accounts = accounts or Accounts()
        self.strategy = _strategy(plan, memory)
        self._legs = Legs(plan)

    def query(self, read: Sensors, at: datetime | float | None = None) -> Answer:
        """Run one query. `read(node_id)` gives a reading, or None if none was taken.

        `at` is a datetime or Unix seconds, by default now. Without a zone, it is in the plan's.
        """
        query = self.begin(at)
        while visit := query.next_visit():
            node = self.plan.nodes[visit.node]
            sensor = partial(_reading, read, node.id)
            query.deliver(visit, take_readings(visit.rule, self.plan.digits, node.valid, sensor))
        return self.finish(query)

    def begin(self, at: datetime | float | None = None) -> Query:
        """Open a query for a driver to run and hand to `finish`."""
        if at is None:
            at = datetime.now(UTC)
        elif isinstance(at, Real):
            at = datetime.fromtimestamp(float(at), UTC)
        elif not isinstance(at, datetime):
            raise InputError(f"at must be a datetime or Unix seconds, not {at!r}")
        elif at.tzinfo is None:
            at = at.replace(tzinfo=ZoneInfo(self.plan.timezone))
        if self.accounts.opened_s is None:
            self.accounts.opened_s = at.timestamp()
        purse = Purse(self.plan, self._legs, self.accounts, at.timestamp())
        return Query(self.plan, self.strategy.begin(at, self.accounts), purse, at)

    def finish(self, query: Query) -> Answer:
        answer = query.answer()
        self.accounts.settle(answer, self.plan.budget)
        return answer


def _reading(read: Sensors, node: str) -> float | None:
    """Rounding to steps needs a double: numpy's narrower types and Decimal would spoil it."""
    value = read(node)
    return None if value is None else float(value)


def _strategy(plan: Plan, memory: bytes) -> Strategy:
    if isinstance(plan.rules, StatedRules):
        return StatedStrategy(plan, plan.rules)
    return FittedStrategy(plan, plan.rules, memory)
