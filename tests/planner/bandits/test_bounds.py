import math
from dataclasses import replace
from fractions import Fraction

import pytest
from scipy.stats import entropy

from planner.bandits.bounds import bounds
from planner.bandits.figures import RECHARGES
from planner.bandits.setting import TABLE_1, Setting

RATES = tuple(Fraction(rate, 10) for rate in (1, 5, 4, 2))
F_1000 = math.log(1000) + 3 * math.log(math.log(1000))


def kl(p, q):
    return entropy([p, 1 - p], [q, 1 - q])


def test_a_sample_budget_by_hand():
    found = bounds(Setting.uniform(RATES, 1000, "sample", 600))
    delta = 0.2 / kl(0.2, 0.4) + 0.3 / kl(0.1, 0.4)
    general = 0.1 / kl(0.4, 0.5) + 0.3 / kl(0.2, 0.4) + 0.4 / kl(0.1, 0.2)
    assert (found.k_star, found.separated) == (2, True)
    assert found.lower == pytest.approx(delta * math.log(1000))
    assert found.upper == pytest.approx(delta * F_1000)
    assert found.upper_general == pytest.approx(general * F_1000)


def test_an_event_budget_without_separation_takes_the_larger_delta():
    found = bounds(Setting.uniform(RATES, 1000, "event", 500))
    first = 0.1 / kl(0.4, 0.5) + 0.3 / kl(0.2, 0.5) + 0.4 / kl(0.1, 0.5)
    assert (found.k_star, found.separated, found.delta) == (1, False, pytest.approx(first))
    close = (Fraction(1, 2), Fraction(1, 10), Fraction(9, 100))
    found = bounds(Setting.uniform(close, 1000, "event", 500))
    assert found.upper == pytest.approx(0.01 / kl(0.09, 0.1) * F_1000)


def test_gaussian_rewards_give_two_variances_over_the_gap():
    setting = Setting((Fraction(7), Fraction(3)), (100, 100), (0, 0), 100, noise=3.0)
    assert bounds(setting).delta == pytest.approx(2 * 9 / 4)


def test_ties_and_flat_nodes_add_nothing():
    setting = Setting.uniform((*RATES, Fraction(4, 10), Fraction(9, 10), Fraction(0)), 1000)
    setting = replace(setting, budgets=(Fraction(600),) * 5 + (Fraction(0),) * 2)
    found = bounds(setting)
    assert found.k_star == 3
    assert found.delta == pytest.approx(0.2 / kl(0.2, 0.4) + 0.3 / kl(0.1, 0.4))
    assert math.isfinite(found.upper_general)


def test_budgets_that_run_out_leave_no_k_star_unless_a_node_never_spends():
    assert bounds(Setting.uniform(TABLE_1, 28_000, "sample", 999)).k_star is None
    assert bounds(Setting.uniform(TABLE_1, 28_000, "event", 1)).k_star == 13


def test_figures_5_to_8_meet_their_captions():
    found = [bounds(Setting.uniform(TABLE_1, 10**6, kind, 0, gain)) for kind, gain in RECHARGES]
    assert [(row.k_star, row.separated) for row in found] == [(6, False), (6, True)] * 2
    assert round(float(RECHARGES[2][1]), 5) == 0.00489
