"""Each baseline at its best: its settings are chosen on draws that the comparison never uses."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np
from msgspec import structs

from planner.baselines.lineup import Lineup, Setting
from planner.baselines.policies import Rule
from planner.baselines.pools import Pool, Pools
from planner.baselines.sample import Sample
from runtime.purse import with_slack
from runtime.spec import Budget

# An adaptive baseline scores every node of its pool at each decision. These bound its time.
MAX_POOL = 600
MAX_DECISIONS = 600
# Under an average budget, a query that stops by a price may spend this many times the average.
SURGE = 4.0

Options = Callable[[Setting], Iterable[Setting]]


def per_query(budget: Budget, surge: float = 1.0) -> Budget:
    """Return hard budgets alone, with `surge` times any average as a total."""
    if budget.average is None:
        return budget
    total = min(surge * budget.average, math.inf if budget.total is None else budget.total)
    return structs.replace(budget, total=total, average=None)


class Tuner:
    def __init__(self, lineup: Lineup, budget: Budget, practice: Sample) -> None:
        self._lineup = lineup
        self._problem = lineup.problem
        self._asked = budget
        self._budget = per_query(budget)
        self._practice = practice
        self._pools = Pools(lineup.problem, self._budget)
        self._result = cache(self._play)

    def settings(self) -> Iterator[tuple[str, Setting]]:
        """Yield the name and best setting of each baseline that suits the question."""
        even = self._even_polling()
        yield "even polling", even
        if self._problem.collects:
            yield "greedy", self._adaptive(Rule.UPPER_BOUND, even.pool)
            yield "upper bound", self._adaptive(Rule.UPPER_BOUND, even.pool, (1.0, 0.5, 1.5, 2.5))
            yield "Thompson", self._adaptive(Rule.THOMPSON, even.pool)
            return
        yield "successive halving", self._halving(even.pool)
        yield "top-two Thompson", self._adaptive(Rule.TOP_TWO, even.pool)
        gradient = self._adaptive(Rule.KNOWLEDGE_GRADIENT, even.pool)
        yield "knowledge gradient", self._with_stopping_price(gradient)
        yield "ratio index", self._adaptive(Rule.RATIO_INDEX, even.pool)

    def _play(self, setting: Setting) -> tuple[float, float]:
        """Return what is found and spent. Estimates have the truth's mean, and less noise."""
        played = self._lineup.play(setting, self._practice)
        found = played.collected if self._problem.collects else played.believed
        return float(found.mean()), float((played.sensing + played.travel).mean())

    def _best(self, settings: Iterable[Setting]) -> Setting:
        return max(settings, key=lambda setting: self._result(setting)[0])

    def _climb(self, setting: Setting, *choices: Options) -> Setting:
        """Make each choice in turn with the others held, and go round a second time."""
        for options in choices * 2:
            setting = self._best([setting, *options(setting)])
        return setting

    def _even_polling(self) -> Setting:
        pools = self._pools
        ratio = 1.25 if len(pools.tours[0]) <= 200 else 1.6
        cuts = (cut for tour in pools.tours for cut in pools.cuts(tour, ratio))
        return self._best(Setting(Rule.SWEEPS, self._budget, cut) for cut in cuts)

    def _halving(self, pool: Pool) -> Setting:
        def schedules(setting: Setting) -> Iterator[Setting]:
            full = max(2, math.ceil(math.log2(max(2, len(setting.pool)) / self._problem.top)))
            for rounds, keep in ((full, 1 / 2), (3, 1 / 2), (3, 1 / 3), (2, 1 / 2), (2, 1 / 4)):
                yield replace(setting, rounds=rounds, keep=keep)

        start = Setting(Rule.SWEEPS, self._budget, pool, rounds=2)
        halving = self._climb(start, schedules, self._other_pools(pool, 4 * len(pool) + 4))
        # Where going back costs more than it teaches, the best schedule has a single round.
        return self._best([halving, Setting(Rule.SWEEPS, self._budget, pool)])

    def _adaptive(self, rule: Rule, pool: Pool, boldness: tuple[float, ...] = (0.0,)) -> Setting:
        pools, costs = self._pools, self._problem.costs
        readings = self._most_readings()
        pool, least = pools.cut(pool, MAX_POOL), max(1, math.ceil(readings / MAX_DECISIONS))
        crowd = int(min(MAX_POOL, max(len(pool), 50 + 2 * readings)))
        rate = pools.exchange_rate
        if rule == Rule.RATIO_INDEX:
            rate = 1 / (min(with_slack(self._budget.travel), with_slack(self._budget.total)) or 1)
        if rule == Rule.TOP_TWO or not costs.solo[list(pool)].any():
            rate = 0.0
        weights = [rate * factor for factor in (1, 0.03, 0.3, 3, 10)]
        deepest = max(least, int(self._lineup.depths.max()))
        batches = [min(deepest, least * factor) for factor in (1, 2, 3, 5, 8, 16)]
        looks_ahead = rule not in (Rule.TOP_TWO, Rule.RATIO_INDEX)
        paces = (False, True) if rate and self._budget.sensing and self._budget.travel else (False,)

        def strides(setting: Setting) -> Iterator[Setting]:
            for size in batches:
                yield replace(setting, batch=size, horizon=size)
                if looks_ahead:
                    yield replace(setting, batch=least, horizon=size)

        start = Setting(rule, self._budget, pool, batches[1], batches[1], paces[-1], weights[0])
        return self._climb(
            replace(start, boldness=boldness[0]),
            strides,
            lambda setting: (replace(setting, fare_weight=weight) for weight in weights),
            lambda setting: (replace(setting, paced=paced) for paced in paces),
            lambda setting: (replace(setting, boldness=sds) for sds in boldness),
            self._other_pools(pool, crowd, pools.everyone(crowd)),
        )

    def _other_pools(self, pool: Pool, most: int, *more: Pool) -> Options:
        pools = self._pools
        sizes = [min(most, math.ceil(len(pool) * factor)) for factor in (0.5, 2, 4)]
        others = [pools.cut(pools.tours[0], size) for size in sizes]
        others += [pools.cut(tour, most) for tour in pools.tours]
        return lambda setting: (replace(setting, pool=other) for other in (*others, *more))

    def _most_readings(self) -> float:
        nodes = list(self._pools.everyone(MAX_POOL))
        energy = min(with_slack(self._budget.sensing), with_slack(self._budget.total))
        rate = min((self._problem.arms[node].cost[-1] for node in nodes), default=0.0)
        return min(energy / rate if rate else math.inf, float(self._lineup.depths[nodes].sum()))

    def _with_stopping_price(self, setting: Setting) -> Setting:
        """Under an average budget, stop when the gain per unit of energy falls below a price."""
        if self._asked.average is None:
            return setting
        surging = replace(setting, budget=per_query(self._asked, SURGE))
        within, scale = [setting], 1 / (self._asked.average or 1.0)
        low, high = 1e-7 * scale, 10 * scale
        for _ in range(11):
            priced = replace(surging, price=float(np.sqrt(low * high)))
            if self._result(priced)[1] > self._asked.average:
                low = priced.price
            else:
                high = priced.price
                within.append(priced)
        return self._best(within)
