"""A plan: the roster, a fixed order of visits, a rule for each visit, and a forecast."""

import os
from typing import Annotated, Literal

from msgspec import Meta

from runtime.fitted.rules import FittedRules
from runtime.planfile import load_document, save_document
from runtime.priors import States
from runtime.record import Index, NonNegative, Record, require
from runtime.relay.routes import Routes
from runtime.spec import MAX_NODES, Budget, Node, Question, Schedule, Travel
from runtime.stated.rules import StatedRules, TableRule


class Forecast(Record, frozen=True):
    """What a query is expected to find and spend. Values are in the readings' unit.

    `ideal` is the mean value of the true top, so regret is its gap to `expected`. `error` is the
    standard error of `expected` where that was simulated. `visits` and `energy` give, for each
    stop, the chance of a visit and the mean energy of its readings.
    """

    expected: float
    sensing: NonNegative
    travel: NonNegative
    error: NonNegative = 0.0
    ideal: float | None = None
    bound: float | None = None
    visits: tuple[NonNegative, ...] = ()
    energy: tuple[NonNegative, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def spent(self) -> float:
        return self.sensing + self.travel

    @property
    def regret(self) -> float | None:
        return None if self.ideal is None else abs(self.ideal - self.expected)


class Plan(Record, frozen=True):
    """`tour` indexes `nodes`, and readings travel in steps of `10 ** -digits`.

    `legs` holds the travel costs among the start (0) and the stops (1 up), for routes whose costs
    do not follow from positions. Under `budget.average`, spending may run ahead of the average by
    `overdraft` in all. `unreachable` lists the nodes that no query could get to within budget.
    """

    name: str
    method: Literal["best", "paper"]
    nodes: Annotated[tuple[Node, ...], Meta(min_length=1, max_length=MAX_NODES)]
    tour: tuple[Index, ...]
    digits: Annotated[int, Meta(ge=-30, le=30)]
    rules: StatedRules | FittedRules
    forecast: Forecast
    question: Question = Question()
    budget: Budget = Budget()
    travel: Travel = Travel()
    schedule: Schedule | None = None
    timezone: str = "UTC"
    legs: tuple[tuple[NonNegative, ...], ...] = ()
    overdraft: NonNegative = 0.0
    unreachable: tuple[Index, ...] = ()
    routes: Routes | None = None

    def __post_init__(self) -> None:
        count = len(self.nodes)
        require(len({node.id for node in self.nodes}) == count, "two nodes share an id")
        require(len(set(self.tour)) == len(self.tour), "the tour visits a node twice")
        require(max(self.tour + self.unreachable, default=0) < count, "a node is not in the roster")
        require(self.question.top <= count, "top is more than the number of nodes")
        self._check_route()
        if self.routes:
            require(self.travel.relay, "only a relayed plan has routes")
            require(isinstance(self.rules, StatedRules), "a relayed plan needs stated priors")
            self.routes.check(self.order)
        if isinstance(self.rules, StatedRules):
            self._check_stops(self.rules)
        else:
            self.rules.check(count, len(self.tour))

    def _check_route(self) -> None:
        if self.travel.model in ("plane", "globe"):
            places = [self.travel.start, *(self.nodes[node].at for node in self.tour)]
            require(all(places), "the route lacks a position")
            require(len({len(at or ()) for at in places}) == 1, "positions differ in dimension")
        elif self.travel.is_route:
            sizes = {len(self.legs), *map(len, self.legs)}
            require(sizes == {len(self.tour) + 1}, "the legs do not match the tour")

    def _check_stops(self, rules: StatedRules) -> None:
        require(all(node.prior for node in self.nodes), "a node has no prior")
        require(len(rules.stops) == len(self.tour), "the stops do not match the tour")
        for index, stop in zip(self.tour, rules.stops, strict=True):
            node = self.nodes[index]
            for rule in stop.rules:
                tabled = isinstance(node.prior, States)
                require(isinstance(rule, TableRule) == tabled, "a rule does not suit its prior")
                if isinstance(rule, TableRule):
                    require(max(rule.steps, default=0) < len(node.steps()), "a step is missing")

    @property
    def order(self) -> tuple[str, ...]:
        """Node ids, in the order of visit."""
        return tuple(self.nodes[node].id for node in self.tour)

    @property
    def expected(self) -> float:
        """The forecast of the objective, for the plan as it is encoded."""
        return self.forecast.expected

    @property
    def bound(self) -> float | None:
        """No policy, however adaptive, can expect better; None where none is proven."""
        return self.forecast.bound

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write compact bytes if the name ends in `.bin`, and JSON otherwise."""
        save_document(self, path)


def load_plan(path: str | os.PathLike[str]) -> Plan:
    """Read a plan in either form, checking its version, checksum and sense."""
    return load_document(path, Plan)
