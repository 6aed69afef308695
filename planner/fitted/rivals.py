"""The simple rules that a backtest sets beside the plan.

They are given every advantage: no fixed order, another node in place of each that is silent, and
whichever of their settings turns out best.
"""

import math
from collections.abc import Iterator

import numpy as np

from planner.fitted.replay import Run, World
from planner.lifetime import allowances, draws, senders
from planner.network import Network
from planner.travel import Costs
from runtime.purse import with_slack


class SimpleRules:
    """`order` is the shortlist's. Each rule reads a node once, and names the best readings."""

    def __init__(self, network: Network, costs: Costs, order: list[int], world: World) -> None:
        self._network = network
        self._costs = costs
        self._order = order
        self._calls = senders(network)
        self._readings = [node.cost[0] for node in network.nodes]
        self._polled = draws(self._calls, np.ones(len(self._readings)), np.array(self._readings))
        self._drains = [
            calls | {node: calls.get(node, 0.0) + cost}
            for node, (calls, cost) in enumerate(zip(self._calls, self._readings, strict=True))
        ]
        self._tolls = costs.tolls.tolist()
        self._due = world.queries_due(network.schedule).tolist()
        self._legs = costs.table(range(len(network.nodes))) if costs.is_route else None
        sign = network.question.sign
        self._scores = [
            [None if (value := sensor(node)) is None else sign * value for node in range(count)]
            for count in [len(network.nodes)]
            for sensor in map(world.sensor, range(len(world)))
        ]

    def shortlists(self, network: Network) -> Iterator[Run]:
        """Always start from the head of the order. `network` differs from ours in budget alone."""
        yield self._run(network, self._order, None)
        if self._costs.is_route:
            prizes, budget = np.zeros(len(self._readings)), network.budget
            prizes[self._order] = 1 / np.arange(1, len(self._order) + 1)
            energy = min(with_slack(budget.total), with_slack(budget.average))
            tour = self._costs.best_tour(
                prizes, min(with_slack(budget.travel), 0.8 * energy), 0, 0.3
            )
            yield self._run(network, list(dict.fromkeys(tour + self._order)), None)

    def last_winners(self, network: Network) -> Iterator[Run]:
        """Read again a share of the last query's best, and the rest in rotation."""
        for kept in (0.0, 0.1, 0.3, 0.5):
            yield self._run(network, self._order, kept)

    def polling(self) -> Run:
        return self._run(None, self._order, None)

    def _run(self, network: Network | None, order: list[int], kept: float | None) -> Run:
        question, count = self._network.question, len(self._readings)
        budget = network.budget if network else None
        limits = (budget.sensing, budget.travel, budget.total) if budget else (None,) * 3
        most_sensing, most_travel, most_total = map(with_slack, limits)
        average = with_slack(budget.average if budget else None)
        paced = network is not None and network.budget.lifetime_s is not None
        allowed = allowances(network).tolist() if network and paced else [math.inf] * count
        if paced:  # Or every node would save up, and be read, in the same queries.
            average = min(
                average, sum(min(a, c) for a, c in zip(allowed, self._polled, strict=True))
            )
        cheapest = min(self._readings[node] + self._costs.tolls[node] for node in order)
        used, visits, energy = [0.0] * count, [0] * count, [0.0] * count
        after = {node: (at + 1) % len(order) for at, node in enumerate(order)}
        chosen, spending, best_scores = [], [], []
        ranked: list[int] = []
        turn, carried = 0, 0.0
        for due, scores in zip(self._due, self._scores, strict=True):
            wanted = order
            if kept is not None:
                again = ranked[: max(question.top, int(kept * len(ranked))) if kept else 0]
                wanted = list(dict.fromkeys(again + order[turn:] + order[:turn]))
            room, sensing, travel = min(most_total, average + carried), 0.0, 0.0
            route, found = [0, 0], {}
            for node in wanted:
                if room - sensing - travel < cheapest:
                    break
                fare, place = self._detour(route, node)
                cost, drains = self._readings[node], self._drains[node]
                if (
                    sensing + cost > most_sensing
                    or travel + fare > most_travel
                    or sensing + cost + travel + fare > room
                    or (paced and any(used[i] > allowed[i] * (due - 1) for i in drains))
                ):
                    continue
                travel += fare
                route.insert(place, node + 1)
                visits[node] += 1
                if (score := scores[node]) is None:
                    drains = self._calls[node]
                else:
                    found[node] = score
                    sensing += cost
                    energy[node] += cost
                for sender, drain in drains.items() if paced else ():
                    used[sender] += drain
                if kept is not None and node not in again:
                    turn = after[node]
            carried = min(carried + average - sensing - travel, max(average, cheapest))
            ranked = sorted(found, key=found.__getitem__, reverse=True)
            chosen.append(ranked[: question.top])
            spending.append((sensing, travel))
            best_scores.append(found[ranked[0]] if ranked else -math.inf)
        level = math.inf if question.alarm is None else question.sign * question.alarm
        alarms, spent = np.array(best_scores) > level, np.array(spending)
        return Run(
            chosen,
            sensing=spent[:, 0],
            travel=spent[:, 1],
            alarms=alarms,
            doubts=np.zeros_like(alarms),
            visits=np.array(visits) / len(chosen),
            energy=np.array(energy) / len(chosen),
            misses=np.empty(0),
        )

    def _detour(self, route: list[int], node: int) -> tuple[float, int]:
        """Return the cheapest way to add a node to a route of places, and where it goes."""
        if self._legs is None:
            return self._tolls[node], 1
        legs, before, after = self._legs, route[:-1], route[1:]
        detours = legs[before, node + 1] + legs[node + 1, after] - legs[before, after]
        return float(detours.min()), int(detours.argmin()) + 1
