"""Everything that a station knows of its nodes' values, modelled or stated, and of who answers.

A *score* is a reading, negated for `lowest`. Levels rise with scores, so either can rank nodes.
"""

import numpy as np
from numpy.typing import ArrayLike

from runtime.fitted.belief import Belief
from runtime.fitted.memory import Calls, Round, recall
from runtime.fitted.rules import FittedRules, Floats
from runtime.fitted.sampling import Sampling
from runtime.node.rule import Report, from_steps
from runtime.plan import Plan

# A node that keeps missing is tried half as often each time, down to once in 2 ** this queries.
MAX_BACKOFF = 6


class Knowledge:
    """Between `open` and `close`, `found` holds each read node's estimate and its sd, in scores."""

    def __init__(self, plan: Plan, rules: FittedRules, memory: bytes) -> None:
        self.plan = plan
        self.model = model = rules.model
        self.sign = plan.question.sign
        count = len(plan.nodes)
        self.belief = Belief(model, count)
        self.stated = np.array([not self.belief.covers(node) for node in range(count)])
        self.sampling = Sampling(plan, np.flatnonzero(self.stated).tolist())
        self._stated_levels = self.level(self.sampling.means[self.stated])
        self.answers = np.ones(count)
        self.answers[model.nodes] = [rate for group in model.groups for rate in group.answers]
        self.memory = recall(memory, plan, max(model.recent_s, default=-np.inf))
        index = {node.id: at for at, node in enumerate(plan.nodes) if not self.stated[at]}
        for past in self.memory.rounds:
            kept = {index[name]: value for name, value in past.readings.items() if name in index}
            levels = self.level(self.sign * np.array(list(kept.values())))
            self.belief.replay(past.at_s, zip(kept, levels.tolist(), strict=True))
        # Nodes never called start at different ages, so that they do not fall overdue together.
        self._called = -np.linspace(0.9, 0, count) / max(rules.sweep, 1e-9)
        self.misses, self.miss_costs = np.zeros(count), np.zeros(count)
        for at, node in enumerate(plan.nodes):
            if calls := self.memory.calls.get(node.id):
                self._mirror(at, calls)
        self.open_s = 0.0
        self.found: dict[int, tuple[float, float]] = {}
        self.silent: set[int] = set()
        self.flagged: set[int] = set()
        self._pending: tuple[int, Report] | None = None

    def level(self, scores: ArrayLike) -> Floats:
        return self.sign * self.model.warp.level(self.sign * np.asarray(scores))

    def score(self, levels: Floats) -> Floats:
        return self.sign * self.model.warp.origin + self.model.warp.offset(levels)

    def waited(self) -> Floats:
        """Return how many queries ago each node was last called."""
        return np.maximum(self.memory.queries - self._called, 0.0)

    def presence(self) -> Floats:
        """Return the chance that each node answers a call, as far as its silences show."""
        recovered = self.waited() / 2 ** np.minimum(self.misses, MAX_BACKOFF)
        return np.where(self.misses > 0, np.minimum(recovered, 0.5), 1.0)

    def open(self, at_s: float) -> None:
        self.open_s = at_s
        self.memory.queries += 1
        self.belief.open(at_s)
        self.belief.levels[self.stated] = self._stated_levels
        self.found, self.silent, self.flagged, self._pending = {}, set(), set(), None

    def hear(self, node: int, report: Report) -> bool:
        """Hold a report until `digest`, since a confirmation may follow. Say if it surprises."""
        surprising = self._is_surprising(node, report)
        if self._pending and self._pending[0] == node and self.stated[node]:
            report = self.sampling.posteriors[node].merge(self._pending[1], report)
        self._pending = node, report
        if surprising:
            self.flagged.add(node)
        self._note(node, Calls(self.memory.queries, read_s=self.open_s))
        return surprising

    def miss(self, node: int, cost: float) -> None:
        """Note a call that gave no reading, and what its readings were charged all the same."""
        if self._pending and self._pending[0] == node:
            return
        self.silent.add(node)
        before = self.memory.calls.get(self.plan.nodes[node].id) or Calls(0)
        self._note(node, Calls(self.memory.queries, before.misses + 1, cost, before.read_s))

    def digest(self) -> None:
        if not self._pending:
            return
        (node, report), self._pending = self._pending, None
        if self.stated[node]:
            value, sd = self.sampling.posteriors[node].after(report)
            self.belief.levels[node] = self.level(self.sign * value)
        else:
            value, sd = self._mean(report), 0.0
            self.belief.read(node, float(self.level(self.sign * value)))
        self.found[node] = self.sign * value, sd

    def close(self) -> None:
        self.belief.close()
        readings = {
            self.plan.nodes[node].id: self.sign * score
            for node, (score, _) in self.found.items()
            if not self.stated[node]
        }
        if readings:
            self.memory.add(Round(self.open_s, readings))

    def age_s(self, node: int) -> float | None:
        calls = self.memory.calls.get(self.plan.nodes[node].id)
        return None if not calls or calls.read_s is None else max(0.0, self.open_s - calls.read_s)

    def _mean(self, report: Report) -> float:
        return from_steps(report.total, self.plan.digits) / report.count

    def _is_surprising(self, node: int, report: Report) -> bool:
        if self.stated[node]:
            return self.sampling.posteriors[node].is_surprising(report)
        return self.belief.is_surprising(node, float(self.level(self.sign * self._mean(report))))

    def _note(self, node: int, calls: Calls) -> None:
        self.memory.calls[self.plan.nodes[node].id] = calls
        self._mirror(node, calls)

    def _mirror(self, node: int, calls: Calls) -> None:
        self._called[node], self.misses[node] = calls.query, calls.misses
        self.miss_costs[node] = max(0.0, calls.miss_cost)
