"""One query's spending against its hard budgets and the nodes' batteries."""

import math

from runtime.accounts import Accounts
from runtime.fitted.rules import FittedRules
from runtime.legs import START, Legs
from runtime.plan import Plan

# Lets three readings at 0.1 fit a budget of 0.3, and is far too small to buy anything.
ROUNDING = 1 + 1e-13


def with_slack(limit: float | None) -> float:
    return math.inf if limit is None else limit * ROUNDING


class Purse:
    """Policies read it; only the executor changes it. `sensing` includes presumed spending."""

    def __init__(self, plan: Plan, legs: Legs, accounts: Accounts, at_s: float) -> None:
        self.sensing = 0.0
        self.travel = 0.0
        self.here = START
        self.legs = legs
        self._nodes = plan.nodes
        self._is_route = plan.travel.is_route
        self._senders = plan.rules.senders if isinstance(plan.rules, FittedRules) else ()
        self._accounts = accounts
        self._at_s = at_s
        self._sensing_limit = with_slack(plan.budget.sensing)
        self._travel_limit = with_slack(plan.budget.travel)
        self._total_limit = with_slack(plan.budget.total)
        if plan.budget.average is not None:
            credit = plan.budget.average + accounts.balance + plan.overdraft
            self._total_limit = min(self._total_limit, with_slack(credit))

    def fare(self, node: int) -> float:
        """Return the travel cost of calling `node` now."""
        return self.legs.again(node) if node == self.here else self.legs.reach(self.here, node)

    def available(self, node: int) -> float:
        """Return what `node` could spend on readings, once called, with the way home kept.

        It is negative when the call itself cannot be paid for.
        """
        fare = self.fare(node)
        travel = self.travel + fare + self.legs.home(node)
        if travel > self._travel_limit:
            return -math.inf
        battery = self._accounts.energy_left(self._nodes[node], self._at_s)
        for sender, share in self.shares(node) if self._senders or battery < math.inf else ():
            if sender == node:
                battery -= share * fare
            elif self._accounts.energy_left(self._nodes[sender], self._at_s) < share * fare:
                return -math.inf
        return min(
            self._sensing_limit - self.sensing, self._total_limit - self.sensing - travel, battery
        )

    def left(self) -> tuple[float, float, float]:
        """Return what the sensing, travel and total limits still allow, with the way home kept."""
        travel = self.travel + self.legs.home(self.here)
        return (
            self._sensing_limit - self.sensing,
            self._travel_limit - travel,
            self._total_limit - self.sensing - travel,
        )

    def call(self, node: int) -> None:
        """Pay for one attempt on `node`."""
        fare = self.fare(node)
        self.travel += fare
        self.here = node
        for sender, share in self.shares(node) if fare else ():
            self._accounts.charge(self._nodes[sender], share * fare, self._at_s)

    def sense(self, node: int, energy: float) -> None:
        self.sensing += energy
        self._accounts.charge(self._nodes[node], energy, self._at_s)

    def shares(self, node: int) -> tuple[tuple[int, float], ...]:
        """Say whose batteries pay for a call on `node`. A collector's travel drains none."""
        if self._is_route:
            return ()
        return self._senders[node] if self._senders else ((node, 1.0),)
