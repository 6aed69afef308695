"""The ranking at the end of a query on a fitted model, with intervals and chances."""

import numpy as np

from runtime.answer import Estimate
from runtime.fitted.knowledge import Knowledge
from runtime.fitted.rules import Floats, Indices
from runtime.fitted.tails import HEAVY, NORMAL
from runtime.policy import Verdict
from runtime.ranking import NINETY_PERCENT, chance_of_top, entry_level, standard_draws
from runtime.stated.strategy import DOUBT

# Chances are drawn among the nodes named and this many others, the likeliest to upset them.
CHALLENGERS = 48


class Standings:
    def __init__(self, knowledge: Knowledge) -> None:
        self._known = knowledge
        self._plan = plan = knowledge.plan
        self._normal = standard_draws(min(len(plan.nodes), plan.question.top + 1 + CHALLENGERS))
        self._heavy = HEAVY.quantile(NORMAL.chance(-self._normal))

    def intervals(self) -> tuple[Floats, Floats, Floats]:
        """Return every node's estimate and the ends of its 90% interval, in scores."""
        known, levels = self._known, self._known.belief.levels
        reach = known.belief.reaches(np.arange(len(levels)))
        middle, low, high = known.score(np.array([levels, levels - reach, levels + reach]))
        stated, means, sds = known.stated, known.sampling.means, known.sampling.sds
        middle[stated] = means[stated]
        low[stated], high[stated] = (
            means[stated] + side * NINETY_PERCENT * sds[stated] for side in (-1, 1)
        )
        for node, (score, sd) in known.found.items():
            middle[node] = score
            low[node], high[node] = score - NINETY_PERCENT * sd, score + NINETY_PERCENT * sd
        return middle, low, high

    def verdict(self) -> Verdict:
        known, question = self._known, self._plan.question
        middle, low, high = self.intervals()
        named = self._named(middle)
        reach = middle + 2 * (high - middle)
        reach[named] = np.inf
        drawn = np.argsort(-reach, kind="stable")[: len(self._normal)]
        draws = self._draw(drawn, middle, high)
        entry, rows = entry_level(draws, question.top), drawn.tolist()
        ranking = tuple(
            self._estimate(
                node,
                middle[node],
                low[node],
                high[node],
                chance_of_top(draws[rows.index(node)], entry),
            )
            for node in named
        )
        drift = known.belief.drift.describe(self._plan.nodes, known.sign)
        if question.alarm is None:
            return Verdict(ranking, drift=drift)
        past = draws.max(axis=0) > known.level(known.sign * question.alarm)
        chance = round(float(past.mean()), 2)
        return Verdict(ranking, chance, chance >= DOUBT, drift)

    def _named(self, scores: Floats) -> list[int]:
        """Rank by what naming a node is worth: one left unread may have nothing to report.

        A node that was silent when last called is never named on the strength of an old belief.
        """
        known, top = self._known, self._plan.question.top
        typical = np.sort(scores)[len(scores) // 2]
        worth = np.minimum(scores, typical + (scores - typical) * known.answers)
        worth[known.misses > 0] = -np.inf
        read = list(known.found)
        # Rounding must not let an inference take a tie from a reading.
        worth -= 1e-9 * np.abs(scores - typical).max()
        worth[read] = scores[read]
        best = [node for node in np.argsort(-worth)[: top + 1].tolist() if worth[node] > -np.inf]
        return sorted(best[:top], key=lambda node: -scores[node]) + best[top:]

    def _draw(self, nodes: Indices, middle: Floats, high: Floats) -> Floats:
        """Return `[node, draw]` levels."""
        known = self._known
        draws = np.empty_like(self._normal)
        draws[:] = known.level(middle[nodes])[:, None]
        stated = known.stated[nodes]
        unread = ~stated & np.array([node not in known.found for node in nodes.tolist()])
        draws[unread] = known.belief.scatter(nodes[unread], self._heavy[unread])
        sds = (high - middle)[nodes[stated], None] / NINETY_PERCENT
        draws[stated] = known.level(middle[nodes[stated], None] + sds * self._normal[stated])
        return draws

    def _estimate(
        self, node: int, score: float, low: float, high: float, chance: float
    ) -> Estimate:
        known, spec = self._known, self._plan.nodes[node]
        values = sorted(known.sign * float(end) for end in (low, score, high))
        least, most = spec.valid or (-np.inf, np.inf)
        if posterior := known.sampling.posteriors.get(node):
            least, most = posterior.low, posterior.high
        low, value, high = (max(least, min(most, value)) for value in values)
        if node in known.found:
            return Estimate(spec.id, value, low, high, chance, "read", 0.0, node in known.flagged)
        return Estimate(spec.id, value, low, high, chance, "inferred", known.age_s(node))
