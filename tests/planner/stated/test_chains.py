"""Chains and single-node values, against the closed forms of conjugate priors."""

import math

import numpy as np
import pytest
from scipy.stats import norm

from planner.network import Network
from planner.stated.chains import chain_for
from planner.stated.problem import restate
from planner.stated.sums import summed_chain
from planner.stated.surplus import surplus
from planner.travel import travel_costs
from runtime.priors import Dirichlet, Normal
from runtime.spec import Budget, Node

SKEWED = Dirichlet((0.0, 1.0, 2.0, 9.0), (2.0, 1.0, 0.7, 0.3))


def last_estimates(chain):
    """Return the estimates after reading to the end, and their chances."""
    reach = np.eye(1, len(chain.reward))[0]
    for u in range(len(reach)):
        edges = slice(chain.first[u], chain.first[u + 1])
        np.add.at(reach, chain.child[edges], reach[u] * chain.chance[edges])
    last = chain.taken == chain.taken[-1]
    return chain.reward[last], reach[last]


@pytest.mark.parametrize(
    ("build", "prior", "depth", "tolerance"),
    [
        (chain_for, Normal(0.3, 1.0, 2.0), 65, 0.02),
        (chain_for, Dirichlet((0.0, 4.0), (3.0, 1.0)), 65, 1e-9),
        (chain_for, SKEWED, 8, 1e-9),
        (summed_chain, SKEWED, 65, 0.15),  # It guesses the readings from their sum.
    ],
)
def test_estimates_keep_their_mean_and_spread_as_theory_says(build, prior, depth, tolerance):
    estimates, chances = last_estimates(build(Node("a", prior), depth, 0.05, -math.inf))
    variance = prior.sd**2 * depth / (prior.weight + depth)
    assert chances @ estimates == pytest.approx(prior.mean, abs=1e-3)
    assert chances @ (estimates - prior.mean) ** 2 == pytest.approx(variance, rel=tolerance)


def test_a_chain_of_sums_has_the_tail_of_the_full_one():
    full, summed = (
        last_estimates(build(Node("a", SKEWED), 8, 0.05, -math.inf))
        for build in (chain_for, summed_chain)
    )
    for level in (1.0, 2.0, 3.5):
        exact, ours = (p @ np.maximum(0, x - level) for x, p in (full, summed))
        assert ours == pytest.approx(exact, rel=0.15)


def test_the_worth_of_one_normal_reading_is_overstated_but_barely():
    network = Network("n", (Node("a", Normal(0.0, 1.0, 1.0), max_readings=1),), Budget(5.0))
    levels, moved = np.linspace(-1, 1.5, 11), math.sqrt(0.5)
    read = moved * norm.pdf(levels / moved) - levels * norm.sf(levels / moved) - 0.01
    excess = surplus(restate(network, travel_costs(network), 0), levels, 0.01)[0] - np.maximum(
        read, np.maximum(0, -levels)
    )
    assert -1e-9 <= excess.min() <= excess.max() < 0.002
