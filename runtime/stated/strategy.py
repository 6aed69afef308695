"""Following a plan's stored rules through a query."""

import heapq
import math
from bisect import bisect_right
from datetime import datetime

from runtime.accounts import Accounts
from runtime.node.lookup import cost_of, make_band, pick, readings_within, round_down
from runtime.node.rule import Band, Report, Table, to_steps
from runtime.plan import Plan
from runtime.policy import Policy, Verdict, Visit
from runtime.priors import States
from runtime.purse import Purse, with_slack
from runtime.stated.posterior import Posterior
from runtime.stated.rules import BandRule, StatedRules, Stop, TableRule
from runtime.stated.standings import Found, Standings

# An answer that raised no alarm reports doubt when the chance of a crossing is at least this.
DOUBT = 0.1


class StatedStrategy:
    """Queries on stated priors are independent, so nothing is remembered between them."""

    def __init__(self, plan: Plan, rules: StatedRules) -> None:
        self.plan = plan
        self.rules = rules
        self.sign = plan.question.sign
        self.posteriors = [Posterior(node, plan.digits) for node in plan.nodes]
        self.standings = Standings(plan, self.posteriors)
        self.prior_levels = [self.level(posterior.mean) for posterior in self.posteriors]
        on_tour, top = set(plan.tour), plan.question.top
        unvisited = (level for i, level in enumerate(self.prior_levels) if i not in on_tour)
        self.fallbacks = sorted([*unvisited, *[-math.inf] * top])[-top:]

    def level(self, value: float) -> float:
        return (self.sign * value - self.rules.origin) / self.rules.scale

    def begin(self, at: datetime, accounts: Accounts) -> Policy:
        return BestSoFar(self) if self.rules.accept is None else FirstAccepted(self)

    def memory(self) -> bytes:
        return b""


class Walk:
    """What both policies share: the findings so far, and turning a stored rule into a visit."""

    def __init__(self, strategy: StatedStrategy) -> None:
        self.strategy = strategy
        self.plan = strategy.plan
        self.rules = strategy.rules
        self.passed = 0
        self.found: Found = {}
        self.reports: dict[int, Report] = {}
        self.silent: set[int] = set()
        self.flagged: set[int] = set()

    def observe(self, visit: Visit, report: Report | None) -> bool:
        node, posterior = visit.node, self.strategy.posteriors[visit.node]
        if report is None:
            if node not in self.found:
                self.silent.add(node)
            return False
        surprising = posterior.is_surprising(report)
        if surprising:
            self.flagged.add(node)
        if node in self.reports:
            report = posterior.merge(self.reports[node], report)
        self.reports[node] = report
        self.found[node] = posterior.after(report)
        return surprising

    def level_of(self, node: int) -> float:
        if node in self.found:
            return self.strategy.level(self.found[node][0])
        return -math.inf if node in self.silent else self.strategy.prior_levels[node]

    def account(self, purse: Purse) -> float:
        if self.rules.account == "total":
            return purse.sensing + purse.travel
        return purse.sensing if self.rules.account == "sensing" else purse.travel

    def visit(
        self, node: int, stop: Stop, rule: BandRule | TableRule, best: float, purse: Purse
    ) -> Visit | None:
        """Return the visit that runs `rule`, cut to what is left, or None if nothing is."""
        energy, spec = purse.available(node), self.plan.nodes[node]
        if stop.ceiling is not None:
            energy = min(energy, with_slack(stop.ceiling) - purse.sensing)
        if isinstance(rule, TableRule):
            return self._table_visit(node, rule, energy)
        limit = readings_within(spec.cost, spec.max_readings, energy)
        if limit >= rule.limit:
            limit = rule.limit
        elif self.plan.question.objective == "select" or self.rules.accept is not None:
            limit = round_down(limit)
        if not limit:
            return None
        level = best if rule.follows and best > rule.anchor else rule.anchor
        strategy, scale, cost = self.strategy, self.rules.scale, cost_of(spec.cost, limit)
        head = strategy.posteriors[node].weight * (strategy.prior_levels[node] - level) * scale
        centre, unit = self.rules.origin + level * scale, stop.unit * scale
        band = make_band(rule, limit, centre, unit, head, strategy.sign, self.plan.digits)
        return Visit(node, band, cost if cost < energy else energy)

    def verdict(self, nodes: list[int]) -> Verdict:
        ranking, chance = self.strategy.standings.describe(nodes, self.found, self.flagged)
        return Verdict(ranking, chance, doubt=chance is not None and chance >= DOUBT)

    def _table_visit(self, node: int, rule: TableRule, energy: float) -> Visit | None:
        spec = self.plan.nodes[node]
        assert isinstance(spec.prior, States)
        steps, rows = spec.steps(), {}
        for index in rule.steps:
            step = steps[index]
            if step.successors and step.due <= energy:
                outcomes = spec.prior.states[step.state].outcomes
                readings = (to_steps(outcome.reading, self.plan.digits) for outcome in outcomes)
                rows[index] = tuple(zip(readings, step.successors, strict=True))
        if 0 not in rows:
            return None
        limit = 1 + max(steps[index].count for index in rows)
        return Visit(node, Table(limit, rows), max(steps[index].due for index in rows))


class BestSoFar(Walk):
    """Pick each rule by the energy spent and the level to beat, and name the best estimates."""

    def __init__(self, strategy: StatedStrategy) -> None:
        super().__init__(strategy)
        self._leaders = strategy.fallbacks.copy()
        self._open: int | None = None

    def next_visit(self, purse: Purse) -> Visit | None:
        rules, tour = self.rules, self.plan.tour
        row = bisect_right(rules.spent_edges, self.account(purse))
        while self.passed < len(tour):
            if self._open is not None:
                heapq.heappushpop(self._leaders, self.level_of(self._open))
            node = self._open = tour[self.passed]
            stop, best = rules.stops[self.passed], self._leaders[0]
            self.passed += 1
            picked = pick(stop.choice, row, bisect_right(rules.best_edges, best))
            if picked >= 0 and (visit := self.visit(node, stop, stop.rules[picked], best, purse)):
                return visit
        return None

    def conclude(self) -> Verdict:
        count = self.plan.question.top + 1
        return self.verdict(self.strategy.standings.best(self.found, self.silent, count))


class FirstAccepted(Walk):
    """Guha and Munagala's Figure 1: take a node once it reaches `accept` or the budget runs out.

    Under `collect` it is their Figure 2, which then spends the other half on the node taken.
    """

    def __init__(self, strategy: StatedStrategy) -> None:
        super().__init__(strategy)
        self._chosen: list[int] = []
        self._collects = self.plan.question.objective == "collect"
        self._open: Visit | None = None
        self._done = False

    def next_visit(self, purse: Purse) -> Visit | None:
        if self._done:
            return None
        if self._open:
            self._judge(self._open.node, self._was_cut(self._open))
        while not self._done and self.passed < len(self.plan.tour):
            node, stop = self.plan.tour[self.passed], self.rules.stops[self.passed]
            self.passed += 1
            if stop.rules:
                self._open = self.visit(node, stop, stop.rules[0], -math.inf, purse)
                if self._open:
                    return self._open
            self._judge(node, bool(stop.rules) and purse.available(node) >= 0)
        self._done = True
        return self._exploit(purse) if self._collects and self._chosen else None

    def conclude(self) -> Verdict:
        top = self.plan.question.top
        seen = [node for node in self.plan.tour[: self.passed] if node not in self.silent]
        others = self.strategy.standings.best(self.found, self.silent, top + 1)
        chosen = [node for node in self._chosen if node not in self.silent]
        nodes = list(dict.fromkeys([*chosen, *sorted(seen, key=self.level_of)[::-1], *others]))
        return self.verdict(sorted(nodes[:top], key=self.level_of)[::-1] + nodes[top : top + 1])

    def _judge(self, node: int, out_of_budget: bool) -> None:
        assert self.rules.accept is not None
        accept, is_last = self.rules.accept, self.passed == len(self.plan.tour)
        if self._collects:
            accept = -math.inf if is_last else accept * self.plan.nodes[node].cost[0]
        if node not in self.silent and (out_of_budget or self.level_of(node) >= accept):
            self._chosen.append(node)
        self._done = out_of_budget or len(self._chosen) == self.plan.question.top

    def _was_cut(self, visit: Visit) -> bool:
        report, rule = self.reports.get(visit.node), self.rules.stops[self.passed - 1].rules[0]
        if report is None or report.fault:
            return False
        if isinstance(rule, TableRule):
            return report.state in rule.steps
        return report.count == visit.rule.limit < rule.limit and visit.rule.goes_on(report, 0)

    def _exploit(self, purse: Purse) -> Visit | None:
        node, ceiling = self._chosen[0], self.rules.stops[self.passed - 1].ceiling
        spec = self.plan.nodes[node]
        energy = min(purse.available(node), with_slack(ceiling))
        taken = self.reports[node].count if node in self.reports else 0
        limit = min(spec.readings_within(energy), spec.max_readings - taken)
        return Visit(node, Band(limit), min(energy, spec.cost_of(limit))) if limit > 0 else None
