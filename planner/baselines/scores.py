"""A method's queries summed up, and the budget at which it reaches a given regret."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from planner.baselines.trials import Runs
from planner.stated.chains import Floats
from runtime.spec import Question


@dataclass(frozen=True)
class Score:
    """`regret` is set under `select`, and `collected` under `collect`. `error` is the standard
    error of that mean, and `worst` its worst query.

    `behind` is how much worse the method did than our plan on the same draws. The alarm rates are
    shares of the queries with and without a true value past the level; None where there were none.
    """

    method: str
    regret: float | None
    collected: float | None
    error: float
    worst: float
    behind: float
    behind_error: float
    spent: float
    sensing: float
    travel: float
    missed_alarms: float | None
    false_alarms: float | None
    setting: str


@dataclass(frozen=True)
class Need:
    """A method reaches a regret at `multiple` times the budget, spending `spent` a query.

    Outside the range that was tried, `multiple` is the range's end and `relation` says which side.
    """

    method: str
    relation: Literal["about", "at most", "more than"]
    multiple: float
    spent: float


class Scorer:
    """`truths[run, node]` are negated for `lowest`."""

    def __init__(self, question: Question, truths: Floats) -> None:
        self._collects = question.objective == "collect"
        self._sign = question.sign
        self._truths = truths
        self._ideal = np.sort(truths, axis=1)[:, -question.top :].mean(axis=1)
        level = None if question.alarm is None else question.sign * question.alarm
        self._crossed = None if level is None else truths.max(axis=1) > level + _ulps(truths)

    def score(self, method: str, runs: Runs, ours: Runs) -> Score:
        losses = self._losses(runs)
        behind, crossed = losses - self._losses(ours), self._crossed
        return Score(
            method=method,
            regret=None if self._collects else float(losses.mean()),
            collected=self._sign * float(runs.collected.mean()) + 0.0 if self._collects else None,
            error=_error(losses),
            worst=float(
                self._sign * runs.collected.min() + 0.0 if self._collects else losses.max()
            ),
            behind=float(behind.mean()),
            behind_error=_error(behind),
            spent=float((runs.sensing + runs.travel).mean()),
            sensing=float(runs.sensing.mean()),
            travel=float(runs.travel.mean()),
            missed_alarms=None if crossed is None else _share(~runs.alarmed[crossed]),
            false_alarms=None if crossed is None else _share(runs.alarmed[~crossed]),
            setting=runs.setting,
        )

    def _losses(self, runs: Runs) -> Floats:
        if self._collects:
            return -runs.collected
        named = np.sort(np.take_along_axis(self._truths, runs.named, axis=1), axis=1)
        regrets: Floats = np.maximum(0.0, self._ideal - named.mean(axis=1))
        return regrets


def need(curve: Sequence[tuple[float, Score]], regret: float) -> Need:
    """Find where scores at rising multiples first reach `regret`, on log-log straight lines."""
    before = None
    for multiple, score in curve:
        assert score.regret is not None
        if score.regret > regret:
            before = multiple, score.regret, score.spent
        elif before is None:
            return Need(score.method, "at most", multiple, score.spent)
        else:
            low, worse, cheaper = before
            share = 1 - regret / worse
            if score.regret:
                share = math.log(worse / regret) / math.log(worse / score.regret)
            found = low * (multiple / low) ** share
            spent = float(np.interp(found, [low, multiple], [cheaper, score.spent]))
            return Need(score.method, "about", found, spent)
    return Need(score.method, "more than", multiple, score.spent)


def _error(values: Floats) -> float:
    return float(values.std(ddof=1)) / math.sqrt(len(values))


def _share(flags: np.typing.NDArray[np.bool_]) -> float | None:
    return float(flags.mean()) if len(flags) else None


def _ulps(truths: Floats) -> float:
    """A listed value that equals the alarm level must not pass it by a rounding error."""
    return 1e-12 * float(np.abs(truths).max())
