"""One query as a state machine. It owns the order and the budgets, does no I/O and reads no clock.

A driver loops: `next_visit`, any number of `retry`, then `deliver` or `give_up`. Whatever the
policy asks for, stops come in the plan's order, and confirmed plus presumed spending stays within
every hard budget.
"""

from datetime import datetime
from typing import Literal

from runtime.answer import Answer, Spending, Visited
from runtime.node.lookup import cost_of
from runtime.node.rule import Band, Report, Table, from_steps, to_steps
from runtime.plan import Plan
from runtime.policy import Policy, Visit
from runtime.purse import Purse


class Query:
    def __init__(self, plan: Plan, policy: Policy, purse: Purse, at: datetime) -> None:
        self.plan = plan
        self.purse = purse
        self.at = at
        self._policy = policy
        self._stop = 0
        self._travel_before = 0.0
        self._presumed = 0.0
        self._visits: list[Visited] = []
        self._flagged: list[int] = []
        self._confirmation: Visit | None = None
        self._alarm = False

    def next_visit(self) -> Visit | None:
        """Return the next visit, its first attempt paid for, or None when the query is over."""
        visit, self._confirmation = self._confirmation, None
        if visit is None:
            visit = self._policy.next_visit(self.purse)
            if visit is None:
                return None
            self._admit(visit)
        self._travel_before, self._presumed = self.purse.travel, 0.0
        self.purse.call(visit.node)
        return visit

    def retry(self, visit: Visit) -> bool:
        """Pay for another attempt at the open visit, if the budgets allow one."""
        if self.purse.available(visit.node) < visit.allowance:
            return False
        self.purse.call(visit.node)
        return True

    def presume(self, visit: Visit) -> bool:
        """Write off the open visit's allowance, as after a reboot, if it can then be paid again."""
        if self.purse.available(visit.node) < 2 * visit.allowance:
            return False
        self.purse.sense(visit.node, visit.allowance)
        self._presumed += visit.allowance
        return True

    def deliver(self, visit: Visit, report: Report) -> None:
        """Close the visit with the node's report."""
        node = self.plan.nodes[visit.node]
        if isinstance(visit.rule, Table):
            step = node.steps()[report.state]
            cost = step.due if report.fault else step.paid
        else:
            cost = cost_of(node.cost, report.count + report.fault)
        self.purse.sense(visit.node, cost)
        spent = Spending(cost, self.purse.travel - self._travel_before, self._presumed)
        mean = from_steps(report.total, self.plan.digits) / report.count if report.count else None
        self._visits.append(Visited(node.id, report.count, mean, spent, report.fault))
        if self.plan.question.alarm is not None and report.count:
            self._alarm = self._alarm or self._past(self.plan.question.alarm, report)
        surprising = self._policy.observe(visit, report if report.count else None)
        if surprising and visit.node not in self._flagged:
            self._flagged.append(visit.node)
            second = node.cost_of(1)
            if report.count == 1 < node.max_readings and second <= self.purse.available(visit.node):
                self._confirmation = Visit(visit.node, Band(1), second)

    def give_up(self, visit: Visit, may_have_sampled: bool = True) -> None:
        """Close a visit that got no report. Its allowance is presumed spent unless it cannot be."""
        presumed = visit.allowance if may_have_sampled else 0.0
        self.purse.sense(visit.node, presumed)
        spent = Spending(0.0, self.purse.travel - self._travel_before, self._presumed + presumed)
        self._visits.append(Visited(self.plan.nodes[visit.node].id, 0, None, spent, replied=False))
        self._policy.observe(visit, None)

    def answer(self) -> Answer:
        """End the query, which a driver may do early to meet a deadline."""
        verdict, top = self._policy.conclude(), self.plan.question.top
        heard = {visit.node for visit in self._visits if visit.count}
        silent = tuple([visit.node for visit in self._visits if visit.node not in heard])
        status: Literal["ok", "degraded", "no_data"] = "ok"
        if (silent and not heard) or not verdict.ranking:
            status = "no_data"
        elif silent or any(visit.fault for visit in self._visits):
            status = "degraded"
        ranking = () if status == "no_data" else verdict.ranking
        return Answer(
            at=self.at,
            status=status,
            chosen=tuple(estimate.node for estimate in ranking[:top]),
            estimates=ranking[:top],
            runner_up=ranking[top] if len(ranking) > top else None,
            spent=Spending(
                sum([visit.spent.sensing for visit in self._visits]),
                self.purse.travel + self.purse.legs.home(self.purse.here),
                sum([visit.spent.presumed for visit in self._visits]),
            ),
            visits=tuple(self._visits),
            silent=silent,
            flagged=tuple(self.plan.nodes[node].id for node in self._flagged),
            alarm=self._alarm,
            alarm_chance=verdict.alarm_chance,
            doubt=verdict.doubt and not self._alarm,
            drift=verdict.drift,
        )

    def _admit(self, visit: Visit) -> None:
        self._stop = self.plan.tour.index(visit.node, self._stop)
        if visit.allowance > self.purse.available(visit.node) * (1 + 1e-14):
            raise AssertionError("the policy asked for more than the budgets allow")

    def _past(self, alarm: float, report: Report) -> bool:
        level = to_steps(alarm, self.plan.digits)
        return report.high > level if self.plan.question.find == "highest" else report.low < level
