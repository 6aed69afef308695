"""History as the paper sees it: an independent prior for each node."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from planner.fitted.cleaning import PRIOR_READINGS, mean_of, without_glitches
from planner.fitted.logbook import logbook
from planner.network import Network
from runtime.priors import Normal


def independent_priors(network: Network) -> Network:
    """Give each node without a prior its history's mean and spread. One reading reveals it."""
    if (book := logbook(network)) is None:
        return network
    values = without_glitches(book.values)
    centre, pooled = np.nanmean(values), np.nanvar(values)
    means = centre + mean_of(values - centre, 0)
    variances = pooled + mean_of((values - means) ** 2 - pooled, 0, PRIOR_READINGS)
    nodes = list(network.nodes)
    for node, mean, sd in zip(book.nodes, means.tolist(), np.sqrt(variances).tolist(), strict=True):
        nodes[node] = structs.replace(nodes[node], prior=Normal(mean, sd, 0.0))
    return replace(network, nodes=tuple(nodes), history=None)
