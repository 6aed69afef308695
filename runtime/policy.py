"""What the executor asks of a policy. Nodes are indices into the plan's roster."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Protocol

from runtime.accounts import Accounts
from runtime.answer import Estimate
from runtime.node.rule import Band, Report, Table
from runtime.purse import Purse


class Visit(NamedTuple):
    """A rule to run on a node. `allowance` is the most that its readings can cost."""

    node: int
    rule: Band | Table
    allowance: float


@dataclass(frozen=True, slots=True)
class Verdict:
    """`ranking` holds the top nodes, best first, and then the runner-up if there is one."""

    ranking: tuple[Estimate, ...]
    alarm_chance: float | None = None
    doubt: bool = False
    drift: str | None = None


class Policy(Protocol):
    """One query's decisions."""

    def next_visit(self, purse: Purse) -> Visit | None:
        """Name this stop or a later one, within `purse.available`, or end the query."""

    def observe(self, visit: Visit, report: Report | None) -> bool:
        """Take in a report (None if the node was silent), and say if it is far from expected.

        If so, the executor asks for one more reading when it can, and passes that on too.
        """

    def conclude(self) -> Verdict:
        """Rank the nodes. This is called once, at the end."""


class Strategy(Protocol):
    """A plan's rules, made ready, with whatever they remember between queries."""

    def begin(self, at: datetime, accounts: Accounts) -> Policy:
        """Start a query. `at` carries a time zone."""

    def memory(self) -> bytes:
        """Return what a new strategy for the same plan needs in order to carry on."""
