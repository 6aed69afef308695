"""The paper's Figures 3 to 8, on the rates of its Table 1."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from planner.bandits.bounds import bounds
from planner.bandits.experiment import Regrets, measure
from planner.bandits.setting import TABLE_1, TABLE_1_SLOTS, Setting
from planner.progress import report

LONG_SLOTS = 1_000_000
# A long run is 36 times the work of a short one, so Figures 5 to 8 take fewer.
SHORT_RUNS_PER_LONG = 5
POINTS = 24
BUDGET_RANGES = {"sample": (2000, 32_000), "event": (15, 10_000)}
RECHARGES = (
    ("sample", Fraction(1, 6)),
    ("sample", Fraction(2, 11)),
    ("event", Fraction(1) / sum(1 / rate for rate in TABLE_1[:6])),  # The paper prints 0.00489.
    ("event", Fraction(6, 1000)),
)


class Point(NamedTuple):
    """`error` is the standard error of `regret`, and `lower_bound` the asymptotic δ log T."""

    policy: str
    x: int
    regret: float
    error: float
    tail: float
    k_star: int | None
    lower_bound: float


@dataclass(frozen=True)
class Figure:
    """Regret against `axis`. `changes` holds the budgets at which k* changes."""

    name: str
    title: str
    axis: str
    runs: int
    points: tuple[Point, ...]
    changes: tuple[float, ...] = ()


def paper_figures(
    contenders: Sequence[str], runs: int, seed: int, long_slots: int = LONG_SLOTS
) -> Iterator[Figure]:
    """Yield each figure as soon as it is measured."""
    for number, charge in enumerate(BUDGET_RANGES, start=3):
        yield _against_budget(number, charge, contenders, runs, seed)
    runs = max(2, runs // SHORT_RUNS_PER_LONG)
    for number, (charge, recharge) in enumerate(RECHARGES, start=5):
        setting = Setting.uniform(TABLE_1, long_slots, charge, recharge=recharge)
        regrets = measure(setting, contenders, runs, seed, POINTS, f"Figure {number}")
        title = f"Figure {number}: charge per {charge}, recharge {float(recharge):.3g} a slot"
        yield Figure(f"figure-{number}", title, "slots", runs, over_time(setting, regrets))


def over_time(setting: Setting, regrets: dict[str, Regrets]) -> tuple[Point, ...]:
    """Return a point for each contender and mark."""
    limits = bounds(setting)
    return tuple(
        Point(name, slots, mean, error, tail, limits.k_star, limits.delta * math.log(slots))
        for name, found in regrets.items()
        for slots, mean, error, tail in zip(
            *(column.tolist() for column in (found.marks, found.mean, found.error, found.tail)),
            strict=True,
        )
    )


def _against_budget(
    number: int, charge: str, contenders: Sequence[str], runs: int, seed: int
) -> Figure:
    low, high = BUDGET_RANGES[charge]
    points: list[Point] = []
    for done, budget in enumerate(np.geomspace(low, high, POINTS).round().astype(int).tolist()):
        report(f"Figure {number}", done, POINTS)
        setting = Setting.uniform(TABLE_1, TABLE_1_SLOTS, charge, budget)
        regrets = measure(setting, contenders, runs, seed, stage=None)
        points += (point._replace(x=budget) for point in over_time(setting, regrets))
    slots_bought = accumulate(1 / rate if charge == "event" else 1 for rate in TABLE_1 if rate)
    changes = tuple(float(TABLE_1_SLOTS / slots) for slots in slots_bought)
    title = f"Figure {number}: charge per {charge}, {TABLE_1_SLOTS:,} slots"
    changes = tuple(change for change in changes if low <= change <= high)
    return Figure(f"figure-{number}", title, "budget", runs, tuple(points), changes)
