"""k*, the lower bound of Theorems 4.1 and 4.2, and the leading terms of Theorems 5.1 to 5.3.

The leading terms are taken as ε goes to 0. Nodes that can never afford a sample are left out.
"""

import math
from bisect import bisect_right
from dataclasses import dataclass
from fractions import Fraction

from planner.bandits.setting import Setting
from runtime.monitor.divergence import divergence
from runtime.monitor.indices import exploration


@dataclass(frozen=True)
class Bounds:
    """`k_star` is the rank of the last node that the oracle plays, or None if budgets run out.

    `separated` says that it would have budget to spare. `delta` is the paper's δ at k*, and
    `lower` is δ log T. `upper` is the leading term of Theorem 5.2 or 5.3, whichever fits the
    charge, and `upper_general` that of Theorem 5.1.
    """

    k_star: int | None
    separated: bool
    delta: float
    lower: float
    upper: float
    upper_general: float


def bounds(setting: Setting) -> Bounds:
    rates: list[float] = []
    k_star, last, filled = None, 0, Fraction(0)
    for rank, node in enumerate(setting.ranking(), start=1):
        rate = setting.rates[node]
        budget = setting.budgets[node] + setting.recharges[node] * setting.horizon
        if budget < 1:
            continue
        rates.append(float(rate))
        if k_star is None:
            use = rate if setting.charge == "event" else 1
            filled += budget / use / setting.horizon if use else 2
            if filled >= 1:
                k_star, last = rank, len(rates) - 1

    level = exploration(setting.horizon)
    general = level * _general_sum(rates, setting.noise)
    if k_star is None:
        return Bounds(None, False, 0.0, 0.0, 0.0, general)
    delta = upper = _delta(rates[last:], setting.noise)
    if setting.charge == "event" and filled == 1:
        upper = max(delta, _delta(rates[last + 1 :], setting.noise))
    lower = delta * math.log(setting.horizon)
    return Bounds(k_star, filled > 1, delta, lower, level * upper, general)


def _delta(rates: list[float], noise: float) -> float:
    """Return δ for the first of `rates`. Nodes tied with it add nothing."""
    return sum(_cost(rates[0] - rate, rate, rates[0], noise) for rate in rates if rate < rates[0])


def _general_sum(rates: list[float], noise: float) -> float:
    """The paper's rates all differ. Where ours tie, the next higher rate stands for μ_(k-1)."""
    rising = rates[::-1]
    return sum(
        _cost(rates[0] - rate, rate, rising[bisect_right(rising, rate)], noise)
        for rate in rates
        if rate < rates[0]
    )


def _cost(loss: float, rate: float, better: float, noise: float) -> float:
    """Return the regret, for each nat of evidence, of telling `rate` from `better`."""
    evidence = divergence(rate, better, noise)
    return loss / evidence if evidence > 0 else math.inf
