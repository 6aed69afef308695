"""Energy accounts that outlast a query: the balance against the average, and each battery."""

import math

import msgspec

from runtime.answer import Answer
from runtime.spec import DAY_S, Budget, Node


class Battery(msgspec.Struct, array_like=True):
    """`drawn` is how far below full the node was at `at_s`; `spent` is all that queries took."""

    at_s: float
    drawn: float = 0.0
    spent: float = 0.0

    def drawn_at(self, node: Node, at_s: float) -> float:
        days = max(0.0, at_s - self.at_s) / DAY_S
        return max(0.0, self.drawn + (node.idle - node.recharge) * days)


class Accounts(msgspec.Struct):
    """Keyed by node id, so that they carry over from one plan to the next.

    `balance` is what `budget.average` has allowed so far, less what was spent. Batteries count as
    full at `opened_s`, the time of the first query.
    """

    queries: int = 0
    balance: float = 0.0
    opened_s: float | None = None
    batteries: dict[str, Battery] = msgspec.field(default_factory=dict)

    def energy_left(self, node: Node, at_s: float) -> float:
        """Return what the node's battery holds, idle draw and recharge counted."""
        if node.battery is None:
            return math.inf
        return node.battery - self._battery(node, at_s).drawn_at(node, at_s)

    def charge(self, node: Node, energy: float, at_s: float) -> None:
        battery = self._battery(node, at_s)
        drawn = battery.drawn_at(node, at_s) + energy
        self.batteries[node.id] = Battery(max(at_s, battery.at_s), drawn, battery.spent + energy)

    def settle(self, answer: Answer, budget: Budget) -> None:
        """Close a query whose nodes have been charged."""
        self.queries += 1
        if budget.average is not None:
            self.balance += budget.average - answer.spent.total

    def _battery(self, node: Node, at_s: float) -> Battery:
        opened_s = at_s if self.opened_s is None else self.opened_s
        return self.batteries.get(node.id) or Battery(opened_s)
