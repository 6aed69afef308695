import numpy as np
import pytest
from scipy import stats

from runtime.fitted.tails import HEAVY, NORMAL

GAPS = np.array([-2.0, 0.0, 0.7, 3.0])


@pytest.mark.parametrize(
    ("tail", "law"), [(NORMAL, stats.norm()), (HEAVY, stats.t(6, 0, 1.5**-0.5))]
)
def test_tables_match_their_distributions(tail, law):
    losses = [law.expect(lambda z, gap=gap: z - gap, lb=gap) for gap in GAPS]
    assert tail.chance(GAPS) == pytest.approx(law.sf(GAPS), rel=5e-3)
    assert tail.loss(GAPS) == pytest.approx(losses, rel=5e-3)
    assert tail.gap_at(np.array(losses)) == pytest.approx(GAPS, abs=5e-3)
    assert tail.quantile(law.cdf(GAPS)) == pytest.approx(GAPS, abs=5e-3)
