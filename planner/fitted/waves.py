"""Each node's daily, weekly and yearly rhythm, kept as far as it repeats from cycle to cycle."""

import numpy as np

from runtime.fitted.kalman import wave_terms
from runtime.fitted.rules import Floats
from runtime.spec import DAY_S

WEEK_S = 7 * DAY_S
YEAR_S = 365.2425 * DAY_S
YEARLY = (YEAR_S, YEAR_S / 2)
DAILY = tuple(DAY_S / k for k in range(1, 5))
WEEKLY = tuple(WEEK_S / k for k in range(1, 16) if k % 7)
# Each cycle, its periods, and how many of it the history must span.
CYCLES = ((DAY_S, DAILY, 2), (WEEK_S, WEEKLY, 4), (YEAR_S, YEARLY, 2))


def fit_waves(times_s: Floats, levels: Floats, step_s: float) -> tuple[tuple[float, ...], Floats]:
    """Return the periods that matter, and `[term, node]` as `wave_terms` orders them."""
    periods_s: list[float] = []
    cosines, sines = [], []
    for cycle_s, family, least_cycles in CYCLES:
        resolved = tuple(period_s for period_s in family if period_s > 2.5 * step_s)
        cycles = np.floor((times_s[1:] - times_s[0]) / cycle_s)
        if not resolved or np.ptp(times_s) < least_cycles * cycle_s or len(np.unique(cycles)) < 2:
            continue
        terms = wave_terms(times_s, resolved)
        weights = _repeating(np.diff(terms, axis=0), np.diff(levels, axis=0), cycles)
        levels = levels - terms @ weights
        for period_s, cosine, sine in zip(resolved, *np.split(weights, 2), strict=True):
            if cosine.any() or sine.any():
                periods_s.append(period_s)
                cosines.append(cosine)
                sines.append(sine)
    return tuple(periods_s), np.array(cosines + sines).reshape(-1, levels.shape[1])


def _repeating(terms: Floats, changes: Floats, cycles: Floats) -> Floats:
    """Regress changes on terms, then shrink each wave by how much the cycles disagree about it.

    Changes are used because slow weather swamps the levels. A wave's shared part and its
    differences among nodes are judged apart.
    """
    gram = terms.T @ terms
    inverse = np.linalg.inv(gram + (1e-3 * gram.diagonal() + 1e-9) * np.eye(len(gram)))
    weights = inverse @ terms.T @ changes
    errors = changes - terms @ weights
    starts = np.unique(cycles, return_index=True)[1][1:]
    noise = np.zeros((2, len(gram)))
    for some, wrong in zip(np.split(terms, starts), np.split(errors, starts), strict=True):
        noise += [(part**2).mean(axis=1) for part in _shared_and_own(inverse @ some.T @ wrong)]
    noise *= (len(starts) + 1) / len(starts)
    shrunk = np.zeros_like(weights)
    for part, doubt in zip(_shared_and_own(weights), noise, strict=True):
        power = (part**2).mean(axis=1).reshape(2, -1).sum(axis=0)
        trust = np.maximum(0, 1 - doubt.reshape(2, -1).sum(axis=0) / np.maximum(power, 1e-300))
        shrunk += np.tile(trust, 2)[:, None] * part
    return shrunk


def _shared_and_own(weights: Floats) -> tuple[Floats, Floats]:
    shared = weights.mean(axis=1, keepdims=True)
    return shared, weights - shared
