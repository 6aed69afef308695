"""The rules of a plan for stated priors, told stop by stop."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator

from runtime.legs import START, Legs
from runtime.node.lookup import CHECKPOINTS, last_check
from runtime.node.rule import OPEN, edge
from runtime.plan import Plan
from runtime.priors import States
from runtime.spec import Node
from runtime.stated.rules import RULE_NAMES, SKIP, BandRule, StatedRules, Stop, TableRule
from runtime.stated.strategy import StatedStrategy
from sensorplan.problems import listed
from sensorplan.show.figures import Allowances, Beliefs, Corridor, Telling
from sensorplan.show.wording import Voice, times


def tell_stated(plan: Plan, rules: StatedRules, voice: Voice) -> list[Telling]:
    teller = _Teller(plan, rules, voice)
    stops = zip(plan.tour, rules.stops, _usually_spent(plan, rules), strict=True)
    return [teller.tell(plan.nodes[node], stop, spent) for node, stop, spent in stops]


def _usually_spent(plan: Plan, rules: StatedRules) -> Iterator[float]:
    """Yield what the rules' account holds, on average, as the query comes to each stop."""
    legs, forecast, here, spent = Legs(plan), plan.forecast, START, 0.0
    for rank, node in enumerate(plan.tour):
        yield spent
        if forecast.visits and rules.account != "sensing":
            spent += forecast.visits[rank] * legs.reach(here, node)
        if forecast.energy and rules.account != "travel":
            spent += forecast.energy[rank]
        here = node


class _Teller:
    def __init__(self, plan: Plan, rules: StatedRules, voice: Voice) -> None:
        self.plan, self.rules, self.voice = plan, rules, voice
        self.sign = plan.question.sign
        self.first = plan.order[0] if plan.tour else None
        self.opening_best = StatedStrategy(plan, rules).fallbacks[0]

    def value(self, level: float) -> float:
        return self.sign * (self.rules.origin + level * self.rules.scale)

    def tell(self, node: Node, stop: Stop, spent: float) -> Telling:
        """A stop holds a rule for each case. Tell the commonest at the usual spending."""
        row = min(bisect_right(self.rules.spent_edges, spent), len(stop.choice) - 1)
        while row and not stop.choice[row].strip(SKIP):
            row -= 1
        cases = self._row(stop, row)
        if node.id == self.first:
            cases = cases[bisect_right(self.rules.best_edges, self.opening_best)]
        names = Counter(cases.replace(SKIP, "") or "".join(stop.choice).replace(SKIP, ""))
        if not names:
            return Telling(
                ["Take no reading: its prior speaks for it.", *self._accepting(node)], []
            )
        rule = stop.rules[RULE_NAMES.index(names.most_common(1)[0][0])]
        if isinstance(rule, TableRule):
            told = self._table(node, rule)
        else:
            told = self._band(node, stop, rule)
        if node.id == self.first:
            return Telling([*told.words, *self._accepting(node)], told.figures)
        words = [*told.words, *self._skipping(stop, row), *self._accepting(node)]
        if len(stop.rules) > 1:
            words.append(f"This is one of {len(stop.rules)} variants.")
        grid = self._allowances(node, stop)
        if len({limit for row in grid.limits for limit in row}) > 1:
            told.figures.append(grid)
        return Telling(words, told.figures)

    def _row(self, stop: Stop, row: int) -> str:
        names = stop.choice[min(row, len(stop.choice) - 1)]
        return names.ljust(len(self.rules.best_edges) + 1, names[-1])

    def _band(self, node: Node, stop: Stop, rule: BandRule) -> Telling:
        band, voice = self._corridor(node, stop, rule), self.voice
        if rule.limit == 1 or band.lows[0] > band.highs[0]:
            return Telling(["Read once."], [band._replace(limit=1)])
        low, high = band.lows[0], band.highs[0]
        if math.isinf(low) and math.isinf(high):
            return Telling([f"Read up to {times(rule.limit)}."], [band])
        sides = [side for side in (low, high) if math.isfinite(side)]
        if band.relative:
            texts = [f"{voice.number(abs(gap))} {'above' if gap > 0 else 'below'}" for gap in sides]
            texts[-1] += f" {voice.rival}"
            if rule.anchor > min(self.rules.best_edges, default=-math.inf):
                texts[-1] += f" (taken as {voice.reading(self.value(rule.anchor))} at worst)"
        else:
            texts = [*map(voice.number, sides[:-1]), voice.reading(sides[-1])]
        if len(texts) == 2:
            where = f"between {texts[0]} and {texts[1]}"
        else:
            where = f"at {'least' if math.isfinite(low) else 'most'} {texts[0]}"
        words = (
            f"Read up to {times(rule.limit)}. After the first, go on if its estimate is {where}."
        )
        return Telling([words], [band])

    def _corridor(self, node: Node, stop: Stop, rule: BandRule) -> Corridor:
        assert node.prior is not None and not isinstance(node.prior, States)
        last = last_check(rule.limit)
        counts = CHECKPOINTS[: last + 1]
        relative = rule.follows and node.id != self.first
        level = max(rule.anchor, self.opening_best) if rule.follows else rule.anchor
        centre = 0.0 if relative else self.value(level)
        lows, highs = [], []
        for check, count in enumerate(counts):
            # The node rounds its evidence to whole units, which widens each side by a half.
            low, high = edge(rule.lows, last, check), edge(rule.highs, last, check)
            low = -math.inf if low <= -OPEN else math.ceil(low) - 0.5
            high = math.inf if high >= OPEN else math.floor(high) + 0.5
            unit = self.sign * stop.unit * self.rules.scale / (node.prior.weight + count)
            low, high = (low, high) if self.sign > 0 else (high, low)
            lows.append(centre + low * unit)
            highs.append(centre + high * unit)
        return Corridor(counts, lows, highs, rule.limit, relative)

    def _table(self, node: Node, rule: TableRule) -> Telling:
        assert isinstance(node.prior, States)
        steps, states, reading = node.steps(), node.prior.states, set(rule.steps)
        reached, moves = {0: 0}, []
        for at in (queue := [0]):
            for after in steps[at].successors if at in reading else ():
                if after not in reached:
                    reached[after] = len(queue)
                    queue.append(after)
                moves.append((reached[at], reached[after]))
        shown = [
            (
                states[steps[at].state].name,
                steps[at].count,
                states[steps[at].state].reward,
                at in reading,
            )
            for at in queue
        ]
        names = dict.fromkeys(name for name, count, _, reads_on in shown if reads_on and count)
        words = (
            f"Read once, and again while its state is {listed(names, 5)}."
            if names
            else "Read once."
        )
        return Telling([words], [Beliefs(shown, moves)])

    def _skipping(self, stop: Stop, row: int) -> list[str]:
        edges, cases = self.rules.best_edges, []
        names = self._row(stop, row)
        if 0 < (first := len(names.rstrip(SKIP))) <= len(edges):
            level = self.voice.reading(self.value(edges[first - 1]))
            cases.append(f"{self.voice.rival} is {self.voice.better} {level}")
        live = max(at for at, choice in enumerate(stop.choice) if choice.strip(SKIP))
        if live < min(len(stop.choice) - 1, len(self.rules.spent_edges)):
            on = "" if self.rules.account == "total" else f" on {self.rules.account}"
            cases.append(f"{self.rules.spent_edges[live]:.4g} is already spent{on}")
        return [f"Skip it if {', or if '.join(cases)}."] if cases else []

    def _accepting(self, node: Node) -> list[str]:
        accept = self.rules.accept
        if accept is None:
            return []
        collects = self.plan.question.objective == "collect"
        level = self.voice.reading(self.value(accept * node.cost[0] if collects else accept))
        then = "spend the rest on it" if collects else "name it"
        return [f"If its estimate ends at or {self.voice.better} {level}, {then}."]

    def _allowances(self, node: Node, stop: Stop) -> Allowances:
        limits = {SKIP: 0}
        for name, rule in zip(RULE_NAMES, stop.rules, strict=False):
            if isinstance(rule, BandRule):
                limits[name] = rule.limit
            else:
                limits[name] = 1 + max((node.steps()[at].count for at in rule.steps), default=-1)
        rows = range(len(self.rules.spent_edges) + 1)
        width = len(self.rules.best_edges) + 1
        return Allowances(
            list(self.rules.spent_edges),
            [self.value(level) for level in self.rules.best_edges],
            [[limits[name] for name in self._row(stop, row)[:width]] for row in rows],
        )
