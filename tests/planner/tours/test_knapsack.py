import numpy as np
import pytest

from planner.tours.knapsack import pack


def best_by_table(prizes, tolls, limit):
    best = np.zeros(limit + 1)
    for prize, toll in zip(prizes, tolls, strict=True):
        if toll <= limit:
            best[toll:] = np.maximum(best[toll:], best[: limit + 1 - toll] + prize)
    return best[-1]


@pytest.mark.parametrize(("size", "within"), [(1, 0), (12, 0), (64, 0), (400, 1e-3)])
def test_a_packing_is_the_best_and_its_bound_holds(size, within):
    for seed in range(15):
        rng = np.random.default_rng(seed)
        tolls, limit = rng.integers(0, 30, size), int(rng.integers(0, 16 * size))
        prizes = rng.uniform(0.1, 5, size) + tolls * (seed % 2)
        best = best_by_table(prizes, tolls, limit)
        items, bound = pack(prizes, tolls.astype(float), limit)
        assert len(set(items)) == len(items)
        assert tolls[items].sum() <= limit
        assert prizes[items].sum() == pytest.approx(best, rel=within + 1e-12)
        assert best * (1 - 1e-12) <= bound <= best * (1 + 1e-12 + 50 * within)
