"""Following a fitted plan: one pass along the tour, calling the stops worth their price."""

import math
from datetime import datetime

import numpy as np

from runtime.accounts import Accounts
from runtime.fitted.gains import alarm_chances, outlook
from runtime.fitted.knowledge import Knowledge
from runtime.fitted.pacing import ALARM_CHANCE, Pace, battery_pace
from runtime.fitted.rules import FittedRules, Floats, Indices
from runtime.fitted.sampling import TINY
from runtime.fitted.simple import preference
from runtime.fitted.standings import Standings
from runtime.fitted.tariff import Tariff
from runtime.node.rule import Band, Report, from_steps
from runtime.plan import Plan
from runtime.policy import Policy, Verdict, Visit
from runtime.purse import ROUNDING, Purse

# Worth is gain over price, and 1 is enough. These put some stops ahead of all ordinary ones.
OVERDUE, FAVOURITE, ALARMING = 1e20, 1e30, 1e40


class FittedStrategy:
    def __init__(self, plan: Plan, rules: FittedRules, memory: bytes = b"") -> None:
        self.plan = plan
        self.rules = rules
        self.known = Knowledge(plan, rules, memory)
        self.standings = Standings(self.known)
        self.tariff = tariff = Tariff(plan, rules)
        # An early reading also informs every later choice, which its own gain leaves out.
        self.foresight = np.exp(-np.arange(len(plan.tour)) / max(1, len(plan.tour)))
        self.foresight[self.known.stated[tariff.tour]] = 1.0

    def begin(self, at: datetime, accounts: Accounts) -> Policy:
        self.known.open(at.timestamp())
        return PricedWalk(self, accounts, at.timestamp())

    def memory(self) -> bytes:
        return self.known.memory.to_bytes()


class PricedWalk:
    """One query. Arrays follow the tour, and `_passed` stops are behind us."""

    def __init__(self, strategy: FittedStrategy, accounts: Accounts, at_s: float) -> None:
        self._strategy = strategy
        self._plan = plan = strategy.plan
        self._known = known = strategy.known
        self._tariff = tariff = strategy.tariff
        rules, tour = strategy.rules, tariff.tour
        self._passed = 0
        self._alarm = plan.question.alarm
        self._purse: Purse | None = None
        self._sensed = 0.0
        self._contending = np.where(known.stated, 0.0, -np.inf)
        self._contending[tour] = 0.0
        self._contending[known.misses > 0] = -np.inf
        self._presence = known.presence()[tour]
        self._due = known.waited()[tour] * rules.sweep * ~known.stated[tour]
        self._overdue = int(self._due.argmax()) if self._due.max(initial=0.0) >= 1 else -1
        self._price, self._pace = rules.price, None
        if plan.budget.average is not None:
            search = 0.0 if self._alarm is None else tariff.polling
            self._pace = Pace(plan.budget.average, accounts, known.memory.steer, search)
            self._price = max(self._price * self._pace.factor, rules.least_price)
        self._spare, self._strain = np.full(len(tour), np.inf), np.ones(len(tour))
        self._call_prices = self._reading_prices = np.zeros(len(tour))
        if plan.budget.lifetime_s is not None and rules.node_prices:
            spare, factors = battery_pace(plan.nodes, plan.budget.lifetime_s, accounts, at_s)
            prices = factors * rules.node_prices
            self._spare, self._strain = (
                tariff.spare_for_readings(spare),
                np.maximum(factors[tour], 1),
            )
            self._call_prices, self._reading_prices = tariff.call_prices(prices), prices[tour]
        self._simple = None
        if rules.simple:
            self._simple = preference(rules.simple, known)

    def next_visit(self, purse: Purse) -> Visit | None:
        self._known.digest()
        self._purse, self._sensed = purse, purse.sensing
        tour = self._tariff.tour
        if self._passed == len(tour):
            return None
        wanted, bars, prices = self._appraise(purse)
        start = self._passed
        for offset in wanted.tolist():
            stop = start + offset
            if visit := self._visit(stop, bars[offset], prices[offset], purse):
                skipped = tour[start:stop]
                self._contending[skipped[~self._known.stated[skipped]]] = -np.inf
                self._passed = stop + 1
                return visit
        self._passed = len(tour)
        return None

    def observe(self, visit: Visit, report: Report | None) -> bool:
        known = self._known
        if report is None:
            known.miss(visit.node, self._purse.sensing - self._sensed if self._purse else 0.0)
            if visit.node in known.silent:
                self._contending[visit.node] = -np.inf
            return False
        self._contending[visit.node] = 0.0
        extreme = from_steps(report.high if known.sign > 0 else report.low, self._plan.digits)
        if self._alarm is not None and known.sign * extreme > known.sign * self._alarm:
            self._alarm = None
        return known.hear(visit.node, report)

    def conclude(self) -> Verdict:
        self._known.digest()
        verdict = self._strategy.standings.verdict()
        self._known.close()
        if self._pace and self._purse:
            rules, spent = self._strategy.rules, self._purse.sensing + self._purse.travel
            least = min(0.0, math.log(rules.least_price / rules.price))
            self._known.memory.steer = max(self._pace.next_steer(spent), least)
        return verdict

    def _appraise(self, purse: Purse) -> tuple[Indices, Floats, Floats]:
        """Return which stops ahead are wanted, with every one's bar and its price for readings."""
        known, tariff, rest = self._known, self._tariff, slice(self._passed, None)
        ahead, spent = tariff.tour[rest], purse.sensing + purse.travel
        gains, bars, favourite = outlook(known, ahead, self._contending)
        fares = tariff.fares(self._passed - 1, self._passed + favourite)[rest]
        sensing, presence = tariff.readings[rest], self._presence[rest]
        price = self._price * (self._pace.scarcity(spent) if self._pace else 1.0)
        call_prices = price * tariff.fare_weight * fares + self._call_prices[rest]
        prices = price * tariff.reading_weight + self._reading_prices[rest]
        sensing_left, travel_left, total_left = purse.left()
        credit = (self._pace.credit - spent) * ROUNDING if self._pace else np.inf
        gains *= self._strategy.foresight[rest]
        stated = known.stated[ahead]
        if known.sampling.posteriors and stated.any():
            sensing = sensing.copy()
            gains[stated], sensing[stated] = known.sampling.best_depth(
                ahead[stated],
                known.score(bars[stated]),
                call_prices[stated],
                prices[stated],
                min(sensing_left, total_left, credit),
            )
        charged = presence * sensing + (1 - presence) * known.miss_costs[ahead]
        worth = np.minimum(presence * gains / (call_prices + prices * charged + TINY), OVERDUE / 10)
        worth += self._due[rest] * (self._price / price) / self._strain[rest]
        if self._simple is not None:
            worth = self._simple[rest].copy()
            if self._pace:
                total_left = min(total_left, (self._pace.even_share - spent) * ROUNDING)
        overdue = self._overdue - self._passed
        if overdue >= 0 and (not self._pace or self._simple is not None):
            worth[overdue] = max(worth[overdue], OVERDUE / self._strain[rest][overdue] ** 20)
        if not known.found and not stated[favourite] and not self._reading_prices.any():
            worth[favourite] = max(worth[favourite], FAVOURITE * (self._simple is None))
        worth[fares + tariff.readings[rest] > credit] = 0.0
        if self._alarm is not None:
            self._chase_alarm(worth, fares + sensing, spent)
        worth[tariff.readings[rest] > self._spare[rest]] = 0.0
        hard_total = total_left if self._is_capped() else np.inf
        hard_travel = travel_left if tariff.travel_binds else np.inf
        self._ration(worth, sensing, fares, (sensing_left, hard_travel, hard_total))
        wanted = np.flatnonzero(worth >= 1)
        if not known.found and known.silent:  # An answer needs a reading, whatever its price.
            wanted = wanted if len(wanted) else np.flatnonzero(self._spare[rest] >= sensing)
        return wanted, bars, prices

    def _ration(
        self, worth: Floats, sensing: Floats, fares: Floats, left: tuple[float, float, float]
    ) -> None:
        """Zero the worth of every stop but the worthiest that together fit the hard limits."""
        if self._plan.travel.is_route and min(left[1:]) < np.inf:
            best = np.argsort(-worth, kind="stable")[: np.count_nonzero(worth >= 1)]
            start = self._passed
            taken = self._tariff.affordable(start - 1, start + best, sensing[best], left)
            worth[~np.isin(np.arange(start, start + len(worth)), taken)] = 0.0
            return
        for costs, room in zip((sensing, fares, fares + sensing), left, strict=True):
            if room < np.inf:
                _keep_the_best(worth, costs, room)

    def _is_capped(self) -> bool:
        return self._plan.budget.total is not None or self._simple is not None

    def _chase_alarm(self, worth: Floats, costs: Floats, spent: float) -> None:
        """Put first the stops that may be past the level, for as long as no reading has been."""
        assert self._alarm is not None
        rest = slice(self._passed, None)
        chances = alarm_chances(self._known, self._tariff.tour[rest], self._alarm)
        least = self._pace.alarm_chance(spent) if self._pace else ALARM_CHANCE
        likely = chances * self._presence[rest] >= np.minimum(least * self._strain[rest], 0.5)
        if self._pace:
            likely &= costs <= self._pace.alarm_credit - spent
        worth[likely] = ALARMING * chances[likely] / (costs[likely] / (costs.max() + TINY) + 1e-9)

    def _visit(self, stop: int, bar: float, price: float, purse: Purse) -> Visit | None:
        known, node = self._known, self._plan.tour[stop]
        energy, cost = purse.available(node), self._tariff.readings.item(stop)
        if not known.stated[node]:
            return Visit(node, Band(1), cost) if cost <= energy else None
        energy = min(energy, self._spare.item(stop))
        if self._pace:
            credit = self._pace.credit - purse.sensing - purse.travel - purse.fare(node)
            energy = min(energy, max(cost, credit))
        return known.sampling.visit(node, float(known.score(np.array(bar))), price, energy)


def _keep_the_best(worth: Floats, costs: Floats, room: float) -> None:
    """Zero the worth of every stop but the worthiest that together fit in `room`."""
    worth[costs > room] = 0.0
    order = np.argsort(-worth, kind="stable")
    worth[order[np.cumsum(costs[order]) > room]] = 0.0
