"""The paper's I(p, q) and its inverse: Bernoulli if `noise` is 0, else Gaussian with that sd."""

import math

# Newton's method doubles its correct digits at each step, so the result is far finer than this.
LAST_STEP = 1e-5
NEARLY_ONE = 1 - 1e-12


def divergence(mean: float, other: float, noise: float) -> float:
    """Return I(mean, other), for `mean` below `other`."""
    if noise:
        gap = (other - mean) / noise
        return gap * gap / 2
    if other >= 1:
        return math.inf
    misses = (1 - mean) * math.log((1 - mean) / (1 - other))
    return misses + mean * math.log(mean / other) if mean > 0 else misses


def upper_bound(mean: float, limit: float, noise: float) -> float:
    """Return the greatest q for which I(mean, q) is within `limit`."""
    if noise:
        return mean + noise * math.sqrt(2 * limit)
    if mean <= 0:
        return -math.expm1(-limit)
    if mean >= 1:
        return 1.0
    # Each first guess is too high, and I is convex in q, so the steps fall and never overshoot.
    bound = mean + min(limit + math.sqrt(limit * (limit + 2 * mean)), math.sqrt(limit / 2))
    if bound > 0.9:
        bound = min(bound, 1 - (1 - mean) * math.exp((mean * math.log(mean) - limit) / (1 - mean)))
    while mean < bound < NEARLY_ONE:
        step = (divergence(mean, bound, 0.0) - limit) * bound * (1 - bound) / (bound - mean)
        if step > 0:
            bound -= step
        if step < LAST_STEP * min(bound - mean, 1 - bound) + 1e-15:
            break
    return max(mean, bound)
