"""Regret over many runs: Σ μ_k (oracle's plays − policy's plays), both on the same samples."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from planner.bandits.kernel import ORACLE, Counts, Floats, Keys, Records, as_records, play
from planner.bandits.setting import Setting
from planner.progress import report
from runtime.errors import InputError
from runtime.monitor.knapsacks import MODULUS
from runtime.monitor.policies import POLICIES, start
from runtime.monitor.state import Arm

ANYTIME = "best-anytime"
CONTENDERS = ("best", ANYTIME, *(policy for policy in POLICIES if policy != "best"))
MAX_RUNS = 100_000
TAIL = 0.995


@dataclass(frozen=True, eq=False)
class Regrets:
    """`runs[run, i]` is one contender's regret after `marks[i]` slots."""

    marks: Counts
    runs: Floats

    @property
    def mean(self) -> Floats:
        return np.asarray(self.runs.mean(axis=0))

    @property
    def error(self) -> Floats:
        """The standard error of the mean."""
        return np.asarray(self.runs.std(axis=0, ddof=1) / np.sqrt(len(self.runs)))

    @property
    def tail(self) -> Floats:
        """The 99.5th percentile."""
        return np.asarray(np.quantile(self.runs, TAIL, axis=0))


def measure(
    setting: Setting,
    contenders: Sequence[str] = CONTENDERS,
    runs: int = 200,
    seed: int = 0,
    points: int = 1,
    stage: str | None = "Playing",
    threads: int | None = None,
) -> dict[str, Regrets]:
    """Run each contender, noting its regret at `points` slots spread evenly on a log scale.

    Each is told the horizon, but for `best-anytime`. The result does not depend on `threads`.
    """
    if not 2 <= runs <= MAX_RUNS:
        raise InputError(f"runs must be from 2 to {MAX_RUNS:,}")
    trial = _Trial(setting, contenders, seed, points)
    rows = []
    pool = ThreadPoolExecutor(threads or os.cpu_count())
    try:
        for row in pool.map(trial.regrets, range(runs)):
            rows.append(row)
            if stage:
                report(stage, len(rows), runs)
    finally:
        pool.shutdown(cancel_futures=True)
    table = np.stack(rows, axis=1)
    return {name: Regrets(trial.marks, table[row]) for row, name in enumerate(contenders)}


class _Trial:
    """What all runs share. Nodes stand in order of rate, and are shuffled for the policies."""

    def __init__(self, setting: Setting, contenders: Sequence[str], seed: int, points: int) -> None:
        ranking = setting.ranking()
        arms = [Arm(float(setting.budgets[k]), float(setting.recharges[k])) for k in ranking]
        self._bandits = [_bandit(setting, arms, name) for name in contenders]
        self._oracle = _bandit(setting, arms, "best")
        self._oracle["policy"] = ORACLE
        self._arms = as_records(arms)
        self._rates = np.array([float(setting.rates[k]) for k in ranking])
        self._seed = seed
        marks = np.geomspace(setting.horizon, min(setting.horizon, len(arms)), points)
        self.marks = np.unique(marks.round().astype(np.int64))
        # An empty run compiles the kernel in this thread, where its progress is heard.
        none = np.empty(0, np.int64)
        play(self._oracle, self._arms, self._rates, none.view(np.uint64), none, none.reshape(0, 0))

    def regrets(self, run: int) -> Floats:
        """Return one run's regret, by contender and mark."""
        draws = np.random.default_rng([self._seed, run])
        keys = draws.integers(2**64, size=len(self._arms), dtype=np.uint64)
        shuffled, random = draws.permutation(len(keys)), int(draws.integers(1, MODULUS))
        oracle = self._plays(self._oracle, np.arange(len(keys)), keys, random)
        plays = np.array([self._plays(bandit, shuffled, keys, random) for bandit in self._bandits])
        # Summing by parts keeps rounding out: Lemma 10.1 makes each term whole and never negative.
        steps = -np.diff(self._rates, append=0.0)
        return np.asarray((np.cumsum(oracle - plays, axis=2) * steps).sum(axis=2))

    def _plays(self, template: Records, order: Counts, keys: Keys, random: int) -> Counts:
        bandit = template.copy()
        bandit["random"] = random
        plays = np.empty((len(self.marks), len(order)), np.int64)
        play(bandit, self._arms[order], self._rates[order], keys[order], self.marks, plays)
        return plays[:, np.argsort(order)]


def _bandit(setting: Setting, arms: Sequence[Arm], name: str) -> Records:
    if name not in CONTENDERS:
        raise InputError(f"policy must be one of {', '.join(CONTENDERS)}, not {name!r}")
    policy, horizon = ("best", None) if name == ANYTIME else (name, setting.horizon)
    return as_records([start(arms, setting.charge, policy, horizon, setting.noise, 0.0)])
