"""Energy accounts that outlast a query: the balance against the average, and each battery."""

import math

import msgspec

from runtime.answer import Answer
from runtime.spec import DAY_S, Budget, Node


class Battery(msgspec.Struct, array_like=True):
    """It was full at `fitted_s`, and `drawn` below that at `at_s`. Queries have taken `spent`."""

    fitted_s: float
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
        battery = self.batteries[node.id] = self._battery(node, at_s)
        if at_s > battery.at_s:
            battery.drawn, battery.at_s = battery.drawn_at(node, at_s), at_s
        battery.drawn += energy
        battery.spent += energy

    def battery_age_s(self, node: Node, at_s: float) -> float:
        return max(0.0, at_s - self._battery(node, at_s).fitted_s)

    def days_left(self, node: Node, at_s: float) -> float:
        """Return how long the battery lasts if queries go on as they have since it was fitted."""
        days = self.battery_age_s(node, at_s) / DAY_S
        draw = node.idle - node.recharge + (self._battery(node, at_s).spent / days if days else 0.0)
        left = max(0.0, self.energy_left(node, at_s))
        return left / draw if draw > 0 else math.inf

    def replace_battery(self, node_id: str, at_s: float) -> None:
        """Count the node as full from `at_s`. `budget.lifetime` starts again for it."""
        self.batteries[node_id] = Battery(at_s, at_s)

    def shift(self, seconds: float) -> None:
        """Move every stored time, so that a corrected clock is not taken for time gone by."""
        if self.opened_s is not None:
            self.opened_s += seconds
        for battery in self.batteries.values():
            battery.fitted_s += seconds
            battery.at_s += seconds

    def settle(self, answer: Answer, budget: Budget) -> None:
        """Close a query whose nodes have been charged."""
        self.queries += 1
        if budget.average is not None:
            self.balance += budget.average - answer.spent.total

    def _battery(self, node: Node, at_s: float) -> Battery:
        if battery := self.batteries.get(node.id):
            return battery
        opened_s = at_s if self.opened_s is None else self.opened_s
        return Battery(opened_s, opened_s)
