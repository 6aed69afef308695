import math

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.special import rel_entr

from runtime.monitor.divergence import divergence, upper_bound


@given(st.floats(0, 0.999), st.floats(1e-9, 50))
@example(0.0, 3.0)
@example(0.9, 40.0)
@example(1e-9, 1e-9)
def test_the_bernoulli_bound_matches_a_root_finder(mean, limit):
    def excess(q):
        return rel_entr(mean, q) + rel_entr(1 - mean, 1 - q) - limit

    top = 1 - 1e-15
    expected = brentq(excess, mean, top, xtol=1e-15) if excess(top) > 0 else 1.0
    assert upper_bound(mean, limit, 0.0) == pytest.approx(expected, rel=1e-7, abs=1e-11)


def test_closed_forms():
    assert divergence(0.0, 0.5, 0.0) == pytest.approx(math.log(2))
    assert divergence(0.5, 1.0, 0.0) == math.inf
    assert divergence(1.0, 5.0, 2.0) == 2.0
    assert upper_bound(1.0, 2.0, 2.0) == 5.0
    assert upper_bound(0.3, 0.0, 0.0) == 0.3
    assert upper_bound(1.0, 1.0, 0.0) == 1.0
