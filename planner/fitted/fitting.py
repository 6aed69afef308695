"""From a logbook to a model."""

import math

import numpy as np

from planner.fitted.cleaning import (
    choose_warp,
    fill_gaps,
    own_variances,
    two_way,
    without_glitches,
)
from planner.fitted.logbook import Logbook
from planner.fitted.spectrum import SCALES, factorise, split_covariance
from planner.fitted.waves import fit_waves
from runtime.fitted.kalman import wave_terms
from runtime.fitted.rules import MAX_GROUP, Floats, Group, Indices, Model, pack

# Beyond what the history shows, each node may wander slowly by this share of its own variance.
WANDER = 0.02
# A new station starts from the rows that lie this far from the history's end.
RECENT_ROWS = (40, 16, 6, 3, 2, 1)


def fit_model(book: Logbook, sign: int, seed: int) -> Model:
    values = without_glitches(book.values)
    warp = choose_warp(values, sign)
    levels = sign * warp.level(values)
    filled = fill_gaps(levels, np.random.default_rng(seed))
    periods_s, waves = fit_waves(book.times_s, filled, book.step_s)
    filled = filled - wave_terms(book.times_s, periods_s) @ waves
    means, counts = filled.mean(axis=0), np.isfinite(levels).sum(axis=0)
    own = own_variances(two_way(filled).rest)
    # A node that was seldom read may lie anywhere among the others.
    wander = WANDER * own + (own + 4 * means.var()) / (1 + counts) ** 2
    recent = [len(book) - back for back in RECENT_ROWS if back <= len(book)]
    answers = _answer_rates(levels)
    groups = []
    for columns in _clusters(filled - means):
        parts = split_covariance(filled[:, columns])
        parts[len(SCALES)] += np.diag(wander[columns])
        groups.append(
            Group(
                nodes=tuple(book.nodes[column] for column in columns),
                means=tuple(means[columns].round(4).tolist()),
                answers=tuple(answers[columns].round(3).tolist()),
                parts=tuple(pack(factorise(part)) for part in parts),
                waves=pack(waves[:, columns]),
                recent=tuple(
                    tuple(None if math.isnan(x) else x for x in row)
                    for row in levels[recent][:, columns].round(4).tolist()
                ),
            )
        )
    return Model(
        warp,
        tuple(groups),
        scales_s=tuple(scale * book.step_s for scale in SCALES),
        periods_s=periods_s,
        recent_s=tuple(book.times_s[recent].tolist()),
        usual=(float(np.nanmin(levels)), float(np.nanmax(levels))),
    )


def _answer_rates(levels: Floats) -> Floats:
    """Return how often each node was read, in the rows that tried to read them all."""
    present = np.isfinite(levels)
    full = present[present.mean(axis=1) >= 0.5]
    rates: Floats = (full.sum(axis=0) + 0.95) / (len(full) + 1)
    return rates


def _clusters(anomalies: Floats) -> list[Indices]:
    """Cut the nodes into groups that an exact filter can afford, along their main contrast."""
    count = anomalies.shape[1]
    if count <= MAX_GROUP:
        return [np.arange(count)]
    sample = anomalies[:: 1 + len(anomalies) // 500]
    contrast = np.linalg.svd(sample - sample.mean(axis=1, keepdims=True), full_matrices=False)[2][0]
    # Large networks get smaller groups, since a filter's work grows with the square of its size.
    pieces = math.ceil(count / max(MAX_GROUP // 3, MAX_GROUP**2 // count))
    return [np.sort(piece) for piece in np.array_split(np.argsort(contrast), pieces)]
