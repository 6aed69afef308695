import numpy as np
import pytest

from planner.tours.bound import tour_bound
from planner.tours.space import Placed, Tabled
from sensorplan import orienteer
from tests.planner.tours.brute import SHAPES, instance


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape != "barred"])
@pytest.mark.parametrize("closed", [False, True])
def test_no_tour_passes_the_bound(shape, closed):
    for seed in range(60):
        table, prizes, limit = instance(shape, 3 + seed % 10, seed)
        prizes[0], limit = 0.0, limit * (seed % 4) / 3
        best = prizes[orienteer(table, prizes, limit, closed)].sum()
        assert tour_bound(Tabled(table, closed), prizes, limit) >= best, seed


@pytest.mark.parametrize("size", [30, 600])
def test_the_bound_is_tight_on_a_line_of_equal_stops(size):
    space = Placed(np.arange(size)[:, None] * [1.0, 0.0], False, 2.0, False)
    assert 10 <= tour_bound(space, np.append(0.0, np.ones(size - 1)), 20.0) <= 11.01


def test_the_bound_sees_the_way_between_clusters():
    """Four stacks of five stops lie 10 from the start, so a round trip of 20 takes in one."""
    corners = np.array([[0, 0], *[[10, 0], [0, 10], [-10, 0], [0, -10]] * 5], float)
    bound = tour_bound(Placed(corners, False, 1.0, True), np.append(0.0, np.ones(20)), 20.0)
    assert 5 <= bound <= 10  # Links alone would allow all 20.
