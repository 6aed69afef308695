"""Steering prices by what has really been spent, against the average and against each battery."""

import math
from collections.abc import Sequence

import numpy as np

from runtime.accounts import Accounts
from runtime.fitted.rules import Floats
from runtime.spec import DAY_S, Node

# Spending may run ahead of the average by two queries' worth and this share of all so far.
GRACE_QUERIES = 2.0
GRACE_SHARE = 0.01
MAX_GRACE_QUERIES = 50.0
# A new station also learns its price from each query, in steps that shrink as one over their count.
LEARNING = 1.5
# The price doubles when only this many queries' worth of credit is left, so that a hard query is
# thinned out and not cut off before its best nodes.
LOW_CREDIT = 2.5
# With an alarm, this share of the average is put by until the reserve holds so many queries' worth.
RESERVE_SHARE = 0.04
RESERVE_QUERIES = 20.0
# A node that is this likely to be past the alarm level is read, unless energy is short.
ALARM_CHANCE = 0.003
# A battery's price goes as this power of how far it is behind its schedule.
STIFFNESS = 12
# Batteries are paced for a little longer than they must last.
SPARE_LIFE = 0.02


class Pace:
    """One query's view of `budget.average`.

    The price rises with the debt. It reacts quickly at first, while the plan's price is a guess,
    and then ever more slowly, so that a hard week can spend what an easy one saved.
    """

    def __init__(self, average: float, accounts: Accounts, steer: float, search: float) -> None:
        """`search` is the further credit for settling an alarm, or 0 if there is no alarm."""
        self._average = average = max(average, 1e-300)
        queries, balance = accounts.queries, accounts.balance
        grace = average * min(GRACE_QUERIES + GRACE_SHARE * queries, MAX_GRACE_QUERIES)
        reserve = average * min(RESERVE_SHARE * queries, RESERVE_QUERIES) if search else 0.0
        patience = min(5 + queries / 10, 2 * MAX_GRACE_QUERIES)
        debt = max(-30.0, min(30.0, (reserve - balance) / (average * patience)))
        self.factor = math.exp(steer + debt)
        self._steer = steer + debt / (10 * patience)
        self._step = LEARNING / (queries + 4)
        self.credit = average + balance + grace
        self.even_share = average + min(balance, average)
        self.alarm_credit = self.credit + search
        self._alarm_grace = grace + search

    def next_steer(self, spent: float) -> float:
        """Return the logarithm of the price's correction, once this query has spent so much."""
        return max(-30.0, min(30.0, self._steer + self._step * (spent / self._average - 1)))

    def scarcity(self, spent: float) -> float:
        """Return what multiplies the price once this query has spent so much."""
        left = max((self.credit - spent) / self._average, 1e-3)
        return 1 + (LOW_CREDIT / left) ** 2

    def alarm_chance(self, spent: float) -> float:
        """Return the least chance of a crossing worth a reading: near a half as credit runs out."""
        used = 1 - (self.alarm_credit - spent) / self._alarm_grace
        return ALARM_CHANCE * math.exp(5 * max(0.0, min(1.0, used)))


def battery_pace(
    nodes: Sequence[Node], lifetime_s: float, accounts: Accounts, at_s: float
) -> tuple[Floats, Floats]:
    """Return the energy that each node can spare for queries, and what multiplies its price."""
    spare, factors = np.full(len(nodes), np.inf), np.zeros(len(nodes))
    for index, node in enumerate(nodes):
        if node.battery is None:
            continue
        to_go = max(0.0, 1 - accounts.battery_age_s(node, at_s) / lifetime_s)
        income = (node.recharge - node.idle) * lifetime_s / DAY_S
        upkeep = max(0.0, -income)
        left = accounts.energy_left(node, at_s) - upkeep * to_go
        due = (node.battery - upkeep) * (to_go + SPARE_LIFE) / (1 + SPARE_LIFE)
        if (
            income > 0
        ):  # A full battery wastes its recharge, so one that lives on it stays half full.
            due *= 1 - income / (income + node.battery) / 2
        spare[index] = left
        factors[index] = max(0.1, min(10.0, due / left if left > 0 else math.inf)) ** STIFFNESS
    return spare, factors
