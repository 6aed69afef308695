"""Each step of the fit recovers what generated data was made with."""

import numpy as np
import pytest

from planner.fitted.cleaning import choose_warp, fill_gaps, without_glitches
from planner.fitted.ordering import greedy_order
from planner.fitted.spectrum import SCALES, split_covariance
from planner.fitted.waves import fit_waves
from runtime.fitted.kalman import drift_mixes, wave_terms
from tests.histories import wander, weather, with_gaps


def test_the_parts_add_up_to_the_true_variogram():
    rng, rows = np.random.default_rng(0), 20_000
    shared = 2 * wander(rng, (rows, 1), np.exp(-1 / 12))
    parts = split_covariance(shared + rng.normal(0, [0.5, 1.0, 1.5], (rows, 3)))
    mixes = drift_mixes(np.array(SCALES)).sum(axis=2)
    for lag in (1, 5, 30):
        lost = parts[0] + np.tensordot(1 - mixes @ np.exp(-lag / np.array(SCALES)), parts[1:], 1)
        truth = 4 * (1 - np.exp(-lag / 12)) + np.diag([0.25, 1.0, 2.25])
        assert lost == pytest.approx(truth, rel=0.1, abs=0.05)


def test_a_daily_wave_is_kept_and_none_is_invented():
    rng, times_s = np.random.default_rng(1), 3600.0 * np.arange(1000)
    wave = np.sin(2 * np.pi * times_s / 86400)[:, None] * [1.0, 2.0, 3.0]
    drift = wander(rng, (1000, 3), 0.95)
    for truth in (wave, 0 * wave):
        periods_s, weights = fit_waves(times_s, drift + truth, 3600.0)
        assert np.abs(wave_terms(times_s, periods_s) @ weights - truth).mean() < 0.15


@pytest.mark.parametrize(("make", "slopes"), [(lambda x: x, 1.0), (lambda x: np.exp(x / 5), 0.15)])
def test_the_warp_is_a_logarithm_only_for_skewed_readings(make, slopes):
    values = make(weather(1000, 10))
    ends = np.quantile(values, [0.1, 0.9])
    warp = choose_warp(values, 1)
    low, high = warp.level(ends + 1e-3) - warp.level(ends)
    assert high / low == pytest.approx(slopes, abs=0.15)


def test_glitches_go_and_a_long_true_tail_stays():
    values = weather(500, 10)
    values[7, 3], values[90, 1] = 122.0, -127.0
    assert np.argwhere(np.isnan(without_glitches(values))).tolist() == [[7, 3], [90, 1]]
    skewed = np.random.default_rng(0).lognormal(3, 0.6, (500, 10))
    assert not np.isnan(without_glitches(skewed)).any()


def test_filled_gaps_are_near_the_truth_and_as_lively():
    values = weather(1000, 10)
    holed = with_gaps(values, 0.3)
    filled, gaps = fill_gaps(holed, np.random.default_rng(0)), np.isnan(holed)
    assert (filled[~gaps] == values[~gaps]).all()
    assert (filled - values)[gaps].std() < values.std() / 3
    assert filled.std(axis=1).mean() == pytest.approx(values.std(axis=1).mean(), rel=0.1)


def test_the_order_prefers_what_complements_to_what_copies():
    scores = np.array([[9.0, 8.9, 0.0], [9.0, 8.9, 0.0], [0.0, 0.0, 5.0]])
    assert greedy_order(scores, 1, np.ones(3))[0] == [0, 2, 1]
    assert greedy_order(scores, 1, np.array([5.0, 1.0, 1.0]))[0][0] == 1
