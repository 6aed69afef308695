import itertools
import math
from types import SimpleNamespace

import numpy as np
import pytest

from planner.tours import search
from planner.tours.search import search_tour
from planner.tours.space import Placed, Tabled, dense
from sensorplan import InputError, orienteer
from tests.planner.tours.brute import SHAPES, instance, length, richest

each_shape = pytest.mark.parametrize("shape", SHAPES)
open_and_closed = pytest.mark.parametrize("closed", [False, True])


def prize(tour, table, prizes, limit, closed):
    assert tour[0] == 0
    assert len(set(tour)) == len(tour)
    assert length(table, tour, closed) <= limit
    return sum(prizes[stop] for stop in tour[1:])


@each_shape
@open_and_closed
def test_a_small_tour_is_the_best_there_is(shape, closed):
    for seed in range(24):
        table, prizes, limit = instance(shape, 1 + seed % 8, seed)
        problem = (table, prizes - 0.3 * (seed % 3 == 0), limit, closed)
        assert prize(orienteer(*problem), *problem) == pytest.approx(richest(*problem))


@each_shape
@open_and_closed
def test_the_search_comes_close_to_the_exact_tour(shape, closed):
    shares = []
    for seed in range(10):
        table, prizes, limit = problem = instance(shape, 15, seed)
        tour = [0, *search_tour(Tabled(table, closed), prizes, limit, seed)]
        best = prize(orienteer(*problem, closed), *problem, closed)
        shares.append(prize(tour, *problem, closed) / best if best else 1.0)
    # Where no stop can be visited alone, the search may miss the one way round.
    assert np.mean(sorted(shares)[shape == "barred" :]) >= 0.99
    assert max(shares) <= 1 + 1e-12


@pytest.mark.parametrize("one_way", [False, True])
def test_a_large_tour_finds_the_way_round_a_ring(one_way):
    """Only the ring's own order takes in all 150 places."""
    angles = np.random.default_rng(0).permutation(150)
    ahead = (angles - angles[:, None]) % 150
    table = ahead if one_way else np.minimum(ahead, ahead.T)
    assert prize(orienteer(table, np.ones(150), 150, True), table, [1] * 150, 150, True) == 149


def test_a_rich_far_cluster_beats_the_poor_stops_nearby():
    places = np.concatenate([-np.arange(30.0), 25 + np.arange(10) / 10])
    prizes = [1.0] * 30 + [4.5] * 10
    tour = orienteer(abs(places[:, None] - places), prizes, 26)
    assert sorted(tour) == [0, *range(30, 40)]


@open_and_closed
@pytest.mark.parametrize("size", [6, 40])
def test_limits_of_nothing_and_of_infinity(size, closed):
    places = np.arange(size) % 2
    table, prizes = abs(places[:, None] - places), np.ones(size)
    assert sorted(orienteer(table, prizes, 0, closed)) == list(range(0, size, 2))
    assert sorted(orienteer(0 * table, prizes, 0, closed)) == list(range(size))
    everywhere = orienteer(table, prizes, math.inf, closed)
    assert (len(everywhere), length(table, everywhere, closed)) == (size, 1 + closed)
    assert orienteer(table, 0 * prizes, 5, closed) == [0]
    assert orienteer(np.full((size, size), np.inf), prizes, math.inf, closed) == [0]


def test_the_seed_fixes_the_tour_and_units_do_not_matter():
    table, prizes, _ = instance("plane", 40, 0)
    kept = table.copy()
    tour = orienteer(table, prizes, 3.0, seed=5)
    assert orienteer(table.tolist(), prizes.tolist(), 3, seed=5) == tour
    assert orienteer(table * 2.0**40, prizes / 2.0**40, 3 * 2.0**40, seed=5) == tour
    assert (table == kept).all()


@each_shape
def test_with_no_time_the_tour_is_still_within_the_limit(shape):
    problem = (*instance(shape, 80, 3), True)
    assert prize(orienteer(*problem, seconds=0), *problem) > 0


@pytest.mark.parametrize("tick_s", [0.001, 0.02, 10])
def test_a_stalled_machine_still_gets_a_fair_tour(tick_s, monkeypatch):
    problem = (*instance("plane", 300, 0)[:2], 6.0, True)
    best = prize([0, *search_tour(Tabled(problem[0], True), *problem[1:3], 0)], *problem)
    clock = itertools.count(step=tick_s)
    monkeypatch.setattr(search, "time", SimpleNamespace(perf_counter=clock.__next__))
    assert prize(orienteer(*problem, seconds=0.03), *problem) >= 0.75 * best
    assert next(clock) < 0.03 + 100 * tick_s


def test_positions_do_as_well_as_their_table():
    rng = np.random.default_rng(0)
    space, prizes = Placed(rng.random((700, 2)), False, 2.0, True), rng.random(700)
    table = dense(space)
    placed, tabled = (
        prize([0, *search_tour(given, prizes, 8.0, 0)], table, prizes, 8 + 1e-9, True)
        for given in (space, Tabled(table, True))
    )
    assert placed == pytest.approx(tabled, rel=0.03)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"distances": [[0, 1]]}, "square"),
        ({"distances": []}, "square"),
        ({"distances": [[0, 1], [1]]}, "array of numbers"),
        ({"distances": [[0, -1], [1, 0]]}, r"distances\[0\]\[1\] is -1"),
        ({"distances": [[0, 1], [math.nan, 0]]}, r"distances\[1\]\[0\] is nan"),
        ({"prizes": [1]}, "one prize for each of the 2"),
        ({"prizes": [0, math.inf]}, r"prizes\[1\]"),
        ({"prizes": [0, "much"]}, "array of numbers"),
        ({"limit": -1}, "limit"),
        ({"limit": math.nan}, "limit"),
        ({"limit": None}, "limit"),
        ({"seconds": math.inf}, "seconds"),
        ({"seed": 0.5}, "seed"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(InputError, match=message):
        orienteer(**{"distances": [[0, 1], [1, 0]], "prizes": [0, 1], "limit": 1} | change)
