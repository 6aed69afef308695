"""What each stop of a plan costs, as arrays in the order of the tour."""

import numpy as np

from runtime.fitted.rules import FittedRules, Floats, Indices
from runtime.geometry import metres, points
from runtime.plan import Plan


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
        self.polling = float(self.readings.sum() + self._wakes.sum())
        if plan.travel.is_route:
            path = np.arange(-1, len(stops))
            self.polling += float(self._between(path[:-1], path[1:]).sum())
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
        home = self._between(stops, -1) if self._travel.returns else np.zeros(len(stops))
        before = away + self._between(stops, goal) - away[goal]
        after = self._between(goal, stops) + home - home[goal]
        fares: Floats = np.where(stops < goal, before, after)
        fares[goal] = away[goal] + home[goal] - (home[here] if here >= 0 else 0.0)
        return fares.clip(0.0)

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

    def _between(self, origin: int | Indices, target: int | Indices) -> Floats:
        if len(self._legs):
            legs: Floats = self._legs[origin + 1, target + 1]
            return legs
        ends = self._points[origin + 1], self._points[target + 1]
        return metres(*ends, self._travel.model == "globe") * self._travel.per_metre
