import numpy as np
import pytest

from runtime.draws import BLOCK, Block, Draws
from runtime.priors import Beta, Dirichlet, Discrete, Normal, Outcome, State, States

COIN = States(
    (
        State("root", 1.0, (Outcome(5.0, 1, 0.25), Outcome(0.0, 2, 0.75))),
        State("high", 4.0),
        State("low", 0.0),
    )
)
MOMENTS = [
    (Normal(3.0, 2.0, 1.0), 3.0, 2.0),
    (Beta(2.0, 6.0), 0.25, (12 / 64 / 9) ** 0.5),
    (Dirichlet((0.0, 10.0), (6.0, 2.0)), 2.5, 10 * (12 / 64 / 9) ** 0.5),
    (Discrete((1.0, 5.0), (0.5, 0.5)), 3.0, 2.0),
    (COIN, 1.0, 3**0.5),
]


@pytest.mark.parametrize(("prior", "mean", "sd"), MOMENTS)
def test_true_values_have_their_priors_moments(prior, mean, sd):
    truths = np.concatenate([Block([prior], 0, k).truths[:, 0] for k in range(40)])
    assert (prior.mean, prior.sd) == pytest.approx((mean, sd))
    assert (truths.mean(), truths.std()) == pytest.approx((mean, sd), rel=0.06)


@pytest.mark.parametrize("prior", [prior for prior, _, _ in MOMENTS])
def test_readings_settle_on_the_true_value(prior):
    block = Block([prior], 1, 0)
    errors = block.readings(0, 1000).mean(axis=1) - block.truths[:, 0]
    assert np.abs(errors).max() < 0.4 * prior.sd


def test_a_reading_does_not_depend_on_who_was_asked_first():
    priors = [Normal(0.0, 1.0, 1.0)] * 2
    one, other = (Draws(priors, 7).run(BLOCK + 3)[1] for _ in range(2))
    first = [one(node) for node in (0, 0, 1)]
    second = [other(node) for node in (1, 0, 0)]
    assert first == second[1:] + second[:1]
    assert len(set(first)) == 3
