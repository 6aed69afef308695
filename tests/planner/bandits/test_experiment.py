import shutil
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.monitoring import PUBLISHED, REFERENCE
from planner.bandits.bounds import bounds
from planner.bandits.experiment import measure
from planner.bandits.kernel import as_records, play, sample
from planner.bandits.setting import TABLE_1, Setting
from runtime.monitor.policies import POLICIES
from sensorplan import Monitor

fractions = st.fractions(0, 1, max_denominator=12)


@pytest.fixture(scope="module")
def table():
    settings = {row: Setting.uniform(TABLE_1, 28_000, *row) for row in REFERENCE}
    return {row: (bounds(given), measure(given, runs=30)) for row, given in settings.items()}


@pytest.mark.parametrize("row", REFERENCE)
def test_the_published_policies_match_the_reference(table, row):
    limits, regrets = table[row]
    k_star, *expected = REFERENCE[row]
    assert limits.k_star == k_star
    for name, regret in zip(PUBLISHED, expected, strict=True):
        found = regrets[name]
        assert found.mean[0] == pytest.approx(regret, rel=0.05, abs=3 * found.error[0]), name


@pytest.mark.parametrize(("name", "gain"), [("best", 2.4), ("best-anytime", 2.0)])
def test_best_beats_the_paper(table, name, gain):
    ratios = [found["b-kl-ucb"].mean[0] / found[name].mean[0] for _, found in table.values()]
    assert stats.gmean(ratios) >= gain


def test_best_does_not_abandon_a_slightly_better_node():
    rates = (Fraction(1, 2), *[Fraction(2, 5)] * 9)
    found = measure(Setting.uniform(rates, 10_000, budget=10_000), ["best", "b-kl-ucb"], 600)
    assert found["best"].tail[0] <= found["b-kl-ucb"].tail[0]


@given(
    nodes=st.lists(st.tuples(fractions, st.integers(0, 60), fractions), min_size=1, max_size=6),
    kind=st.sampled_from([("sample", 0.0), ("event", 0.0), ("sample", 0.7)]),
    gain=st.sampled_from([0, Fraction(1, 7)]),
    horizon=st.integers(1, 300),
)
def test_regret_is_never_negative(nodes, kind, gain, horizon):
    rates, budgets, recharges = zip(*nodes, strict=True)
    setting = Setting(rates, budgets, tuple(gain * each for each in recharges), horizon, *kind)
    names = [name for name in POLICIES if not (setting.noise and "bwk" in name)]
    for found in measure(setting, names, runs=4, points=8, threads=1).values():
        assert found.runs.min() >= 0


def test_regret_by_hand():
    """Sure rewards: the empty node is tried once, and then only when the other is spent."""
    setting = Setting.uniform((Fraction(0), Fraction(1)), 100, budget=100)
    assert measure(setting, ["b-kl-ucb"], 5)["b-kl-ucb"].runs.tolist() == [[1.0]] * 5
    setting = replace(setting, budgets=(Fraction(100), Fraction(60)))
    assert measure(setting, ["b-kl-ucb"], 5)["b-kl-ucb"].runs.tolist() == [[0.0]] * 5


def test_the_result_depends_on_the_seed_alone():
    setting = Setting.uniform(TABLE_1, 2000, "event", 20)
    one, two, other = (
        measure(setting, ["balance-bwk"], 6, seed, threads=threads)["balance-bwk"].runs.tolist()
        for seed, threads in [(1, 1), (1, 2), (2, 2)]
    )
    assert one == two != other


@pytest.mark.parametrize("policy", POLICIES)
def test_compiled_code_plays_as_the_monitor_does(policy):
    monitor = Monitor(dict.fromkeys(range(5), 30), "event", policy, 3000, recharge=0.05)
    rates, keys = np.array([0.5, 0.1, 0.45, 0.0, 0.2]), np.arange(5, dtype=np.uint64) * 10**15
    plays, order = np.empty((1, 5), np.int64), monitor._ids
    records = as_records([monitor._bandit]), as_records(monitor._arms)
    play(*records, rates[order], keys[order], np.array([3000]), plays)
    counts = np.zeros(5, int)
    with np.errstate(over="ignore"):
        for _ in range(3000):
            node = monitor.choose()
            monitor.update(node, sample(keys[node], counts[node], rates[node], 0.0))
            counts[node] += 1
    assert counts[order].tolist() == plays[0].tolist()


def test_gaussian_samples_are_gaussian():
    with np.errstate(over="ignore"):
        values = [sample(np.uint64(7), play, 3.0, 2.0) for play in range(4000)]
    assert stats.kstest(values, stats.norm(3, 2).cdf).pvalue > 0.01


def test_the_compiled_cache_notices_a_changed_policy(tmp_path):
    for package in ("planner", "runtime"):
        shutil.copytree(Path(__file__).parents[3] / package, tmp_path / package)
    code = (
        "from planner.bandits.experiment import *; from planner.bandits.setting import *;"
        "print(measure(Setting.uniform(TABLE_1, 999, budget=999), runs=2)['b-kl-ucb'].runs)"
    )
    before = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
    source = tmp_path / "runtime/monitor/indices.py"
    source.write_text(source.read_text().replace("log_slot + 3 *", "log_slot + 0 *"))
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path) != before
