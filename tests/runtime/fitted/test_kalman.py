"""The filter against conditioning one joint normal over every node at every time."""

import numpy as np
import pytest

from runtime.fitted.kalman import Kalman
from runtime.fitted.rules import Group, Model, Warp, pack

SCALES_S, MEANS = (50.0, 400.0), np.array([1.0, -2.0, 0.5])
# Own standard deviations, then one factor. Half floats hold these exactly.
TABLES = np.array(
    [
        [[0.5, 0.25, 0.5], [0.25, 0.25, 0.0]],
        [[1.0, 0.5, 0.75], [1.0, -0.5, 0.5]],
        [[0.25, 0.5, 0.25], [2.0, 2.0, 1.5]],
        [[0.5, 0.5, 1.0], [0.5, -1.0, 0.0]],
    ]
)
TIMES_S = np.array([0.0, 30.0, 45.0, 300.0])
READINGS = [(0, 0, 2.0), (0, 2, 1.0), (1, 1, -4.0), (3, 2, 3.0), (3, 0, 2.5)]


def test_sparse_readings_at_uneven_times_give_the_exact_posterior():
    group = Group((0, 1, 2), tuple(MEANS), (1.0,) * 3, tuple(map(pack, TABLES)))
    kalman = Kalman(Model(Warp(0.0, 1.0, 1.0), (group,), SCALES_S), group)
    for query, elapsed_s in enumerate(np.diff(TIMES_S, prepend=0.0)):
        kalman.close()
        kalman.open(TIMES_S[query], elapsed_s)
        for _, node, level in (reading for reading in READINGS if reading[0] == query):
            kalman.read(node, level)

    apart_s = np.abs(TIMES_S[:, None] - TIMES_S)
    in_time = [np.eye(4), *(np.exp(-apart_s / scale_s) for scale_s in SCALES_S)]
    # The smooth drift is a second-order process, with both scales as its roots.
    fast_s, slow_s = SCALES_S
    in_time.append((slow_s * in_time[2] - fast_s * in_time[1]) / (slow_s - fast_s))
    across = [np.diag(own**2) + np.outer(factor, factor) for own, factor in TABLES]
    joint = sum(np.kron(a, b) for a, b in zip(in_time, across, strict=True))
    seen = [3 * query + node for query, node, _ in READINGS]
    weights = np.linalg.solve(joint[np.ix_(seen, seen)], joint[seen, -3:]).T
    levels = MEANS + weights @ [level - MEANS[node] for _, node, level in READINGS]
    covariance = joint[-3:, -3:] - weights @ joint[seen, -3:]
    assert kalman.levels == pytest.approx(levels, abs=1e-6)
    assert kalman.among([0, 1, 2]) == pytest.approx(covariance, abs=1e-6)
