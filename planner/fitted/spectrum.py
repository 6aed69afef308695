"""Splitting the nodes' covariance among time scales, by Whittle's likelihood.

Each part is an autoregression, so its spectrum has a known shape and only its covariance across
nodes is unknown. The series' cross-spectra, averaged in bands of frequency, are matched by a
sum of those shapes. The updates are multiplicative, so every covariance stays positive definite.
"""

from itertools import pairwise

import numpy as np
from scipy.fft import dct

from runtime.fitted.kalman import drift_mixes
from runtime.fitted.rules import Floats

# In rows of the history. Noise is a further part, with no memory.
SCALES = (2.0, 12.0, 100.0)
BANDS = 12
ROUNDS = 12
# Each band is blended with a smooth guess, which counts for this many frequencies.
PRIOR_FREQUENCIES = 1.0
FACTORS = 24


def split_covariance(series: Floats) -> Floats:
    """Return `[part, node, node]` for the noise and then each drift of `drift_mixes`."""
    count = len(series)
    waves = dct(series, axis=0, norm="ortho")[1:]
    edges = np.append(0, np.unique(np.geomspace(2, count - 1, BANDS).round().astype(int)))
    kept = np.exp(-1 / np.array(SCALES))[:, None]
    spectra = (1 - kept**2) / (1 + kept**2 - 2 * kept * np.cos(np.pi * np.arange(1, count) / count))
    spectra = np.vstack([np.ones(count - 1), drift_mixes(np.array(SCALES)).sum(axis=2) @ spectra])
    shapes = np.array([spectra[:, low:high].mean(axis=1) for low, high in pairwise(edges)])
    sizes = np.diff(edges)
    bands = np.array([waves[a:b].T @ waves[a:b] / (b - a) for a, b in pairwise(edges)])
    bands = _smoothed(bands, sizes)
    weights = (sizes[:, None] * shapes).T
    shares = weights / shapes.sum(axis=1)
    parts = np.tensordot(shares / shapes.sum(axis=1) / shares.sum(axis=1)[:, None], bands, 1)
    for _ in range(ROUNDS):
        inverses = np.linalg.inv(np.tensordot(shapes, parts, 1))
        expected = np.tensordot(weights, inverses, 1)
        observed = np.tensordot(weights, inverses @ bands @ inverses, 1)
        parts = _solve_riccati(expected, parts @ observed @ parts)
    return parts


def factorise(matrix: Floats) -> Floats:
    """Return each node's own sd and then the leading factors' loadings, as rows."""
    scale = np.sqrt(np.maximum(_centred(matrix).diagonal(), 1e-6 * matrix.diagonal()))
    values, vectors = np.linalg.eigh(matrix / np.outer(scale, scale))
    rest = values[:-FACTORS].mean() if len(values) > FACTORS else 0.0
    strengths = np.sqrt(np.maximum(values[-FACTORS:] - rest, 0))
    loadings = (scale[:, None] * vectors[:, -FACTORS:] * strengths).T[::-1]
    own = np.sqrt(np.maximum(matrix.diagonal() - (loadings**2).sum(axis=0), 0))
    table: Floats = np.vstack([own, loadings])
    return table


def _centred(matrices: Floats) -> Floats:
    """Return the covariances of the nodes' departures from their mean."""
    rows = matrices - matrices.mean(axis=-1, keepdims=True)
    centred: Floats = rows - rows.mean(axis=-2, keepdims=True)
    return centred


def _smoothed(bands: Floats, sizes: Floats) -> Floats:
    """Blend each band with a shared level plus a kernel over how alike the nodes move."""
    count = bands.shape[1]
    floor = 1e-7 * (bands.diagonal(axis1=1, axis2=2).mean(axis=1) + 1e-2)
    bands = bands + floor[:, None, None] * np.eye(count)
    if count < 3:
        bands *= 1 + 0.01 * np.eye(count)
        return np.array(bands)
    own = _centred(bands).trace(axis1=1, axis2=2) / (count - 1)
    shared = np.maximum(bands.mean(axis=(1, 2)) - own / count, 0)
    typical = _centred(np.tensordot(np.sqrt(sizes) / own, bands, 1))
    variances = typical.diagonal()
    sds = np.sqrt(variances + 0.1 * variances.mean())
    apart = np.maximum(variances[:, None] + variances - 2 * typical, 0) / np.outer(sds, sds)
    values, vectors = np.linalg.eigh(np.exp(-1.5 * apart / max(np.median(apart), 1e-9)))
    kernel = (vectors * np.maximum(values, 0.02)) @ vectors.T * np.outer(sds, sds)
    kernel *= (count - 1) / _centred(kernel).trace()
    guesses = shared[:, None, None] + own[:, None, None] * kernel
    trust = (sizes / (sizes + PRIOR_FREQUENCIES))[:, None, None]
    blended: Floats = trust * bands + (1 - trust) * guesses
    return blended


def _solve_riccati(a: Floats, b: Floats) -> Floats:
    """Return the positive definite X with X A X = B, for each pair of a stack."""
    lower = np.linalg.cholesky((a + a.mT) / 2)
    values, vectors = np.linalg.eigh(lower.mT @ b @ lower)
    roots = np.maximum(values, 1e-14 * values[:, -1:]) ** 0.25
    half = np.linalg.solve(lower.mT, vectors * roots[:, None, :])
    solution: Floats = half @ half.mT
    return solution
