"""From a table with gaps and glitches to complete series of levels."""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter
from scipy.special import log_ndtr

from runtime.fitted.rules import Floats, Warp

# A warp bends at one of these multiples of the distance from the least reading to the median.
BENDS = (0.1, 0.3, 1.0, 3.0, 1000.0)
# It is judged on this share of each row, whose spread may be any of these multiples of the whole's.
LEADING = 0.2
WIDTHS = (0.7, 0.85, 1.0, 1.15, 1.3, 1.6, 2.0)
# A node's own statistics are blended with the network's, which count for this many readings.
PRIOR_READINGS = 5.0


def mean_of(values: Floats, axis: int, extra: float = 0.0) -> Floats:
    """Return the mean of what is not NaN and of `extra` zeros: 0 where there is nothing."""
    counts = np.count_nonzero(~np.isnan(values), axis=axis)
    means: Floats = np.nansum(values, axis=axis) / np.maximum(counts + extra, 1)
    return means


def without_glitches(values: Floats) -> Floats:
    """Blank the readings that lie further outside the bulk than the bulk is wide."""
    low, high = np.nanquantile(values, [0.01, 0.99])
    if high == low:
        return values
    # Skewed quantities have long true tails, so each side is also judged by how far it reaches.
    middle = np.nanmedian(values)
    below, above = (max(high - low, 3 * reach) for reach in (middle - low, high - middle))
    return np.where((values < low - below) | (values > high + above), np.nan, values)


class TwoWay(NamedTuple):
    """Levels as each node's mean, plus each row's shared level, plus the rest."""

    means: Floats
    shared: Floats
    rest: Floats


def two_way(levels: Floats) -> TwoWay:
    centre = np.nanmean(levels)
    shared = np.zeros((len(levels), 1))
    for _ in range(6):
        means = centre + mean_of(levels - centre - shared, 0)
        shared = mean_of(levels - means, 1)[:, None]
    return TwoWay(means, shared, levels - means - shared)


def own_variances(rest: Floats) -> Floats:
    """Return each column's variance, drawn towards the typical one where readings are few."""
    squares = rest**2
    pooled = max(float(np.nanmean(squares)), 1e-12)
    return pooled + mean_of(squares - pooled, 0, PRIOR_READINGS)


def choose_warp(values: Floats, sign: int) -> Warp:
    """Return the warp under which the leading readings of each row are likeliest.

    The others count only as lying behind them. So the far tail, which names no winner, has no say,
    and neither has a floor of equal readings, such as dry hours.
    """
    least = float(np.nanmin(values))
    above = values[values > least]
    span = float(np.median(above)) - least if len(above) else max(abs(least), 1.0)
    sample = values[np.isfinite(values).any(axis=1)][:: 1 + values.size // 50_000] - least
    cuts = sign * np.nanquantile(sign * sample, 1 - LEADING, axis=1, keepdims=True)
    leading, behind = sign * sample > sign * cuts, sign * sample <= sign * cuts

    def misfit(bend: float) -> float:
        means, shared, rest = two_way(np.arcsinh(sample / (bend * span)))
        sds = np.sqrt(own_variances(rest))
        errors = (rest / sds)[leading]
        limits = (sign * (np.arcsinh(cuts / (bend * span)) - means - shared) / sds)[behind]
        slopes = np.log(sds * np.hypot(sample, bend * span))[leading].sum()
        return float(slopes) + min(
            float(
                (np.log(width) + (errors / width) ** 2 / 2).sum() - log_ndtr(limits / width).sum()
            )
            for width in WIDTHS
        )

    bend = min(BENDS, key=misfit) if leading.any() else BENDS[-1]
    spread = float(np.nanstd(np.arcsinh((values - least) / (bend * span))))
    return Warp(least, bend * span, 1 / max(spread, 1e-4))


def fill_gaps(levels: Floats, rng: np.random.Generator) -> Floats:
    """Fill each gap with a plausible path between its ends, so that gaps do not look like calm."""
    means, shared, rest = two_way(levels)
    missing = np.isnan(rest)
    if not missing.any():
        return levels
    pairs = rest[1:] * rest[:-1]
    power = np.nansum(np.where(np.isnan(pairs), np.nan, (rest[1:] ** 2 + rest[:-1] ** 2) / 2))
    kept = float(np.clip(np.nansum(pairs) / power, 0.01, 0.999)) if power else 0.5
    shocks = rng.standard_normal(rest.shape)
    shocks[1:] *= np.sqrt(1 - kept**2)
    free = lfilter([1.0], [1.0, -kept], shocks, axis=0) * np.sqrt(own_variances(rest))
    pull = np.nan_to_num(rest - free)
    rows, far = np.arange(len(rest))[:, None], 100 * len(rest) + 10**5
    before = np.maximum.accumulate(np.where(missing, -far, rows), axis=0)
    after = np.minimum.accumulate(np.where(missing, far, rows)[::-1], axis=0)[::-1]
    row, column = np.nonzero(missing)
    before, after = before[missing], after[missing]
    back, on = kept ** (row - before), kept ** (after - row)
    bridge = back * (1 - on**2) * pull[np.maximum(before, 0), column]
    bridge += on * (1 - back**2) * pull[np.minimum(after, len(rest) - 1), column]
    filled = levels.copy()
    filled[missing] = (means + shared + free)[missing] + bridge / (1 - (back * on) ** 2)
    return filled
