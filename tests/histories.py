"""Generated histories, and networks and stations built on them without any file."""

from datetime import UTC, datetime

import numpy as np
from scipy.signal import lfilter

from planner.network import History, Network
from runtime.spec import Node

HOUR_S = 3600.0
START_S = datetime(2025, 1, 1, tzinfo=UTC).timestamp()


def wander(rng, shape, kept):
    """Return first-order autoregressions of unit variance, down the rows."""
    shocks = rng.standard_normal(shape)
    shocks[1:] *= np.sqrt(1 - kept**2)
    return lfilter([1.0], [1.0, -kept], shocks, axis=0)


def weather(rows, nodes, seed=0):
    """Return hourly temperatures: shared weather, a daily wave, local patches and noise."""
    rng = np.random.default_rng(seed)
    places, patches = rng.random((nodes, 2)), rng.random((12, 2))
    reach = np.exp(-((places - patches[:, None]) ** 2).sum(axis=2) / 0.08)
    day = np.sin(2 * np.pi * np.arange(rows) / 24)[:, None]
    return (
        12
        + rng.normal(0, 0.5, nodes)
        + 4 * wander(rng, (rows, 1), 0.98)
        + day * rng.normal(3, 0.4, nodes)
        + wander(rng, (rows, 12), 0.9) @ reach
        + 0.4 * wander(rng, (rows, nodes), 0.9)
        + rng.normal(0, 0.1, (rows, nodes))
    ).round(2)


def names(count):
    return tuple(f"n{index}" for index in range(count))


def network_of(values, budget, node=None, step_s=HOUR_S, **fields):
    """Return a network with `values` as its history. `node(index)` gives a node's further keys."""
    ids = names(values.shape[1])
    nodes = tuple(Node(name, **(node(index) if node else {})) for index, name in enumerate(ids))
    history = History(ids, START_S + step_s * np.arange(len(values)), values, step_s)
    return Network("field", nodes, budget, history=history, **fields)


def ask(station, rows, first, step_s=HOUR_S):
    """Query each of `rows`, which follow `first` rows of history, and return the answers."""
    answers = []
    for count, row in enumerate(rows, first):
        readings = {f"n{index}": x for index, x in enumerate(row.tolist()) if x == x}
        at = datetime.fromtimestamp(START_S + step_s * count, UTC)
        answers.append(station.query(readings.get, at))
    return answers


def named(answers, rows):
    """Return the mean value of the nodes that each answer names."""
    return np.array(
        [
            np.mean([row[int(name[1:])] for name in answer.chosen])
            for answer, row in zip(answers, rows, strict=True)
        ]
    )


def spent(answers):
    return float(np.mean([answer.spent.total for answer in answers]))


def rain(rows, nodes, seed=0):
    """Return showers: zero in four readings of five, and skewed when wet."""
    rng = np.random.default_rng(seed)
    places, patches = rng.random((nodes, 2)), rng.random((30, 2))
    reach = np.exp(-((places - patches[:, None]) ** 2).sum(axis=2) / 0.05)
    clouds = wander(rng, (rows, 30), 0.7) @ (reach / np.linalg.norm(reach, axis=0))
    damp = clouds + wander(rng, (rows, 1), 0.9) + 0.4 * rng.standard_normal((rows, nodes))
    return (np.maximum(damp + rng.normal(0, 0.2, nodes) - 1.25, 0) ** 2).round(1)


def walks(rows, nodes, seed=0):
    """Return slow, smooth and independent drifts, as a logger sees them minute by minute."""
    rng = np.random.default_rng(seed)
    pushes = wander(rng, (rows, nodes), 0.9)
    return (20 + 0.02 * lfilter([1.0], [1.0, -0.998], pushes, axis=0)).round(2)


def spikes(rows, nodes, seed=0):
    """Return a quiet floor with rare bursts that fade, more often at some nodes than at others."""
    rng = np.random.default_rng(seed)
    starts = rng.random((rows, nodes)) < rng.exponential(0.004, nodes)
    bursts = lfilter([1.0], [1.0, -0.85], starts * rng.lognormal(3, 0.7, (rows, nodes)), axis=0)
    return (bursts + rng.lognormal(1, 0.2, (rows, nodes))).round(1)


def noise(rows, nodes, seed=0):
    """Return readings with no memory and nothing in common, where a shortlist is hard to beat."""
    rng = np.random.default_rng(seed)
    return rng.normal(rng.normal(0, 1, nodes), rng.uniform(0.5, 1.5, nodes), (rows, nodes)).round(2)


def with_gaps(values, share, seed=0):
    """Blank about `share` of the readings: half in long outages, and half one at a time."""
    rng = np.random.default_rng(seed)
    out = wander(rng, values.shape, 0.98)
    gone = (out > np.quantile(out, 1 - share / 2)) | (rng.random(values.shape) < share / 2)
    return np.where(gone, np.nan, values)


def with_constants(values):
    """Freeze every third node at the overall mean."""
    return np.where(np.arange(values.shape[1]) % 3, values, values.mean().round(1))


def _shape(make, step_s=HOUR_S):
    return lambda budget: network_of(make(), budget, step_s=step_s)


# Each takes a budget and returns a network.
SHAPES = {
    "weather": _shape(lambda: weather(1200, 40)),
    "eight nodes": _shape(lambda: weather(1200, 8, 1)),
    "many nodes": _shape(lambda: weather(600, 400, 2)),
    "short and daily": _shape(lambda: weather(80, 30, 3), 24 * HOUR_S),
    "minute steps": _shape(lambda: walks(1200, 30), 60.0),
    "rain": _shape(lambda: rain(1200, 40)),
    "bursts": _shape(lambda: spikes(1200, 30)),
    "heavy gaps": _shape(lambda: with_gaps(weather(1200, 40, 4), 0.45)),
    "constant nodes": _shape(lambda: with_constants(weather(1200, 30, 5))),
    "independent noise": _shape(lambda: noise(1200, 30)),
}
