"""First drafts of a plan: its tour, its model and a guess at its prices."""

import math

import numpy as np

from planner.fitted.cleaning import mean_of
from planner.fitted.ordering import greedy_order
from planner.fitted.replay import World
from planner.lifetime import senders
from planner.network import Network
from planner.travel import Costs
from runtime.errors import InputError
from runtime.fitted.pacing import MAX_GRACE_QUERIES
from runtime.fitted.rules import FittedRules, Floats, Model
from runtime.plan import Forecast, Plan
from runtime.spec import choose_digits

MAX_STOPS = 2000
# At most about this share of the readings goes to nodes that are only overdue.
SWEEP_SHARE = 0.06
# What passing every node that came near the top is worth, as a share of the mean gap to the best.
WIDTH = 0.05
# A gain below this share of the mean gap between a node and the best is not worth a call.
NEGLIGIBLE = 3e-5


class Drafter:
    """`past` is what the order is chosen on."""

    def __init__(self, network: Network, costs: Costs, past: World, seed: int) -> None:
        self._network = network
        self._costs = costs
        self._seed = seed
        budget, question = network.budget, network.question
        self._readings = np.array([node.cost[0] for node in network.nodes])
        self._reachable = (
            np.isfinite(costs.solo)
            & (costs.solo <= _least(budget.travel))
            & (self._readings <= _least(budget.sensing))
            & (costs.solo + self._readings <= _least(budget.total))
        )
        if not self._reachable.any():
            raise InputError(
                "the budget cannot pay for one reading of any node: the cheapest costs"
                f" {(costs.solo + self._readings).min():g}, with its travel. Raise the budget"
            )
        self._visits = self._readings + np.where(self._reachable, costs.tolls, 0.0)
        scores = question.sign * past.truths
        self._magnitude = float(np.nanmax(np.abs(scores)))
        self._spread = float(np.nanstd(scores)) or max(self._magnitude, 1.0)
        scores = np.where(self._reachable, scores, np.nanmin(scores, axis=1, keepdims=True))
        gaps = np.nanmax(scores, axis=1, keepdims=True) - scores
        self._gap = float(np.nanmean(gaps)) or self._spread
        self.order, gains = greedy_order(scores, question.top, self._visits)
        self.order = [node for node in self.order if self._reachable[node]][:MAX_STOPS]
        self._lifts = np.nan_to_num(scores - np.nanmin(scores, axis=1, keepdims=True))
        self._nearness = near = _shares(mean_of(np.exp(-5 * gaps / self._gap), 0))
        # Prizes add up and readings do not, so no one weighting suits every network.
        prizes = near + _shares(gains**0.5), WIDTH * near + _shares(gains), near**2
        listed = np.isin(np.arange(len(gains)), self.order)
        self._prizes = [listed * (_shares(weights) + 1e-6) for weights in prizes]

    def limits(self) -> list[float]:
        """Return the lengths of tour worth a trial, longest first. A query may skip any stop."""
        budget = self._network.budget
        reach = _least(budget.travel, budget.total and 0.8 * budget.total, budget.average)
        if not self._costs.is_route or reach == math.inf:
            return [math.inf]
        return [math.inf, 2 * reach, reach]

    def tour(self, limit: float) -> list[int]:
        """Return the order of visits. A route may be empty, if no node lies within `limit`."""
        if not self._costs.is_route:
            return self.order
        routes = (self._costs.best_tour(prizes, limit, self._seed, 0.3) for prizes in self._prizes)
        if len(first := next(routes)) == len(self.order):
            return first
        return max(first, *routes, key=self._coverage)

    def _coverage(self, tour: list[int]) -> float:
        """Return what reading a whole tour found in the past, with a little for being wide."""
        top = self._network.question.top
        found = np.sort(self._lifts[:, tour], axis=1)[:, -top:].sum(axis=1).mean() / top
        return float(found / self._gap + WIDTH * self._nearness[tour].sum())

    def draft(self, model: Model, tour: list[int]) -> Plan:
        network, budget = self._network, self._network.budget
        visit = float(self._visits[tour].mean()) + self._costs.is_route * self._costs.length(
            tour
        ) / len(tour)
        visit = visit or 1.0
        energy = _least(budget.average, budget.total, budget.sensing, budget.travel)
        share = min(energy / (visit * len(tour)), 0.3)
        guess = float(f"{max(1e-40, min(1e40, 0.01 * self._gap / visit)):.4g}")
        overdraft = 0.0
        if budget.average is not None:
            polling = float(self._readings[tour].sum()) + self._costs.length(tour)
            overdraft = MAX_GRACE_QUERIES * budget.average + polling
        rules = FittedRules(
            model,
            # With hard limits alone, energy saved is lost, so only a hopeless node is not worth it.
            price=guess if budget.average is not None else guess * 1e-4,
            node_prices=()
            if budget.lifetime_s is None
            else tuple(0.0 if node.battery is None else guess for node in network.nodes),
            least_price=float(f"{guess * NEGLIGIBLE / 0.01:.4g}"),
            sweep=round(SWEEP_SHARE * share, 6),
            senders=self._senders(),
        )
        history = network.history
        return Plan(
            name=network.name,
            method="best",
            tour=tuple(tour),
            digits=choose_digits(self._spread, self._magnitude),
            rules=rules,
            forecast=Forecast(0.0, 0.0, 0.0),
            question=network.question,
            budget=budget,
            schedule=network.schedule,
            timezone=history.timezone if history else getattr(network.schedule, "timezone", "UTC"),
            overdraft=overdraft,
            unreachable=tuple(np.flatnonzero(~self._reachable).tolist()),
            **self._costs.for_plan(tour),
        )

    def _senders(self) -> tuple[tuple[tuple[int, float], ...], ...]:
        travel = self._network.travel
        if travel.model != "mesh" or travel.relay:
            return ()
        return tuple(
            tuple((sender, min(1.0, energy / toll)) for sender, energy in shares.items() if energy)
            for shares, toll in zip(senders(self._network), self._costs.tolls.tolist(), strict=True)
        )


def _least(*limits: float | None) -> float:
    return min((limit for limit in limits if limit is not None), default=math.inf)


def _shares(weights: Floats) -> Floats:
    return weights / (float(weights.sum()) or 1.0)
