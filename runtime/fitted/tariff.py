"""What each stop of a plan costs, as arrays in the order of the tour."""

from bisect import bisect

import numpy as np

from runtime.fitted.rules import FittedRules, Floats, Indices
from runtime.geometry import metres, points
from runtime.plan import Plan
from runtime.spec import Budget

# Energy that no limit counts keeps this share of its price, so that it is not spent for nothing.
SLACK = 1e-3
# The rest of a route is made up from this many of the worthiest stops.
ROUTED = 40
# Under hard limits a route's stops rank mostly by gain, since one far trip brings others near. A
# typical trip then counts for this share of a reading.
ROUTE_SHARE = 0.1


def _weights(budget: Budget, travel_binds: bool) -> tuple[float, float]:
    """Return how scarce travel and sensing are. They differ only where no budget adds them up."""
    if budget.average is not None or budget.total is not None:
        return 1.0, 1.0
    limits = budget.travel if travel_binds else None, budget.sensing
    fare, reading = (1 / limit if limit else 0.0 for limit in limits)
    scarcest = max(fare, reading) or 1.0
    return max(SLACK, fare / scarcest), max(SLACK, reading / scarcest)


class Tariff:
    """`readings` is the cost of each stop's first reading, and `polling` that of reading them all.

    Stop -1 is the start.
    """

    def __init__(self, plan: Plan, rules: FittedRules) -> None:
        self.tour = np.array(plan.tour, dtype=np.intp)
        stops = [plan.nodes[node] for node in plan.tour]
        self.readings = np.array([node.cost[0] for node in stops])
        self._travel = plan.travel
        self._wakes = np.array([0.0 if plan.travel.is_route else node.wake for node in stops])
        self._legs = np.minimum(np.array(plan.legs), 1e100)
        if plan.travel.is_route and not plan.legs:
            places = [plan.travel.start or (), *(node.at or () for node in stops)]
            self._points = points(places, plan.travel.model == "globe")
        length = float(self._wakes.sum())
        if plan.travel.is_route:
            path = np.arange(-1, len(stops))
            length += float(self._between(path[:-1], path[1:]).sum() + self._home(path[-1:])[0])
        self.polling = float(self.readings.sum()) + length
        self.travel_binds = plan.budget.travel is not None and length > plan.budget.travel
        self.fare_weight, self.reading_weight = _weights(plan.budget, self.travel_binds)
        capped = self.travel_binds or plan.budget.total is not None
        if plan.travel.is_route and capped and plan.budget.average is None and stops:
            far = float(np.median(self._between(-1, np.arange(len(stops)))))
            share = ROUTE_SHARE * float(self.readings.mean()) / far if far else 0.0
            self.fare_weight, self.reading_weight = share or SLACK, 1.0
        shares = [
            (stop, sender, share)
            for stop, node in enumerate(plan.tour)
            for sender, share in (rules.senders[node] if rules.senders else [(node, 1.0)])
        ]
        self._callee = np.array([stop for stop, _, _ in shares], dtype=np.intp)
        self._sender = np.array([sender for _, sender, _ in shares], dtype=np.intp)
        self._sent = np.array([share for _, _, share in shares]) * self._wakes[self._callee]

    def fares(self, here: int, goal: int) -> Floats:
        """Return what each stop adds to the travel of a query that is bound to visit `goal`."""
        if not self._travel.is_route:
            return self._wakes
        stops = np.arange(len(self.tour))
        away = self._between(here, stops)
        home = self._home(stops)
        before = away + self._between(stops, goal) - away[goal]
        after = self._between(goal, stops) + home - home[goal]
        fares: Floats = np.where(stops < goal, before, after)
        fares[goal] = away[goal] + home[goal] - (home[here] if here >= 0 else 0.0)
        return fares.clip(0.0)

    def affordable(
        self, here: int, stops: Indices, sensing: Floats, left: tuple[float, float, float]
    ) -> list[int]:
        """Take `stops` in turn, each if the route through those taken still fits what is `left`.

        That is of sensing, travel and their total, with the way home from `here` already kept.
        """
        stops = stops[:ROUTED]
        places = np.append(np.sort(stops), here)
        home = self._home(places)
        legs = np.c_[self._between(places[:, None], places[:-1]), home].tolist()
        sensing_left, travel_left, total_left = left
        route, taken = [-1, len(stops)], []
        ranks = np.searchsorted(places[:-1], stops).tolist()
        for stop, rank, cost in zip(stops.tolist(), ranks, sensing.tolist(), strict=False):
            at = bisect(route, rank)
            before, after = route[at - 1], route[at]
            detour = legs[before][rank] + legs[rank][after] - legs[before][after]
            if cost <= sensing_left and detour <= travel_left and cost + detour <= total_left:
                route.insert(at, rank)
                taken.append(stop)
                sensing_left -= cost
                travel_left -= detour
                total_left -= cost + detour
        return taken

    def call_prices(self, node_prices: Floats) -> Floats:
        """Return the price of what the nodes' radios spend in a call on each stop."""
        weights = self._sent * node_prices[self._sender]
        return np.bincount(self._callee, weights, len(self.tour)).astype(np.float64)

    def spare_for_readings(self, spare: Floats) -> Floats:
        """Return what each stop can spend on readings, with a call left over for every sender."""
        own = self._sender == self.tour[self._callee]
        left = spare[self._sender] - 2 * self._sent
        result: Floats = spare[self.tour].copy()
        result[self._callee[own]] = left[own]
        result[self._callee[left < 0]] = -np.inf
        result -= self.readings
        return result

    def _home(self, stops: Indices) -> Floats:
        return self._between(stops, -1) if self._travel.returns else np.zeros(len(stops))

    def _between(self, origin: int | Indices, target: int | Indices) -> Floats:
        if len(self._legs):
            legs: Floats = self._legs[origin + 1, target + 1]
            return legs
        ends = self._points[origin + 1], self._points[target + 1]
        return metres(*ends, self._travel.model == "globe") * self._travel.per_metre
