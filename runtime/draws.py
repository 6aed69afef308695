"""Seeded true values and readings drawn from stated priors.

A node's nth reading in a run depends on the seed alone, not on who asks or in what order. So
different policies and drivers can be compared on the same draws.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

from runtime.priors import Beta, Dirichlet, Discrete, Normal, Prior, States

BLOCK = 128
_CHUNK = 32
Floats = NDArray[np.float64]


class Block:
    """`BLOCK` runs. `truths[run, node]` is what the node would be worth if named."""

    def __init__(self, priors: Sequence[Prior], seed: int, number: int) -> None:
        self._priors = priors
        self._key = (seed, number)
        self._hidden: dict[int, Floats] = {}
        self._chunks: dict[tuple[int, int], Floats] = {}
        rng = np.random.default_rng(self._key)
        self.truths = np.empty((BLOCK, len(priors)))
        for node, prior in enumerate(priors):
            self.truths[:, node] = self._draw_truths(node, prior, rng)

    def readings(self, node: int, depth: int) -> Floats:
        """Return `[run, nth reading]`. Past a leaf, a `states` prior repeats its reward."""
        chunks = [self._chunk(node, k) for k in range(depth // _CHUNK + 1)]
        return np.hstack(chunks)[:, :depth]

    def forget(self) -> None:
        """Free the readings drawn so far. They come out the same if asked for again."""
        self._chunks.clear()

    def sensor(self, run: int) -> Callable[[int], float]:
        """Return a function that gives a node's readings in one run, one after another."""
        streams: dict[int, Iterator[float]] = {}

        def stream(node: int) -> Iterator[float]:
            for number in count():
                yield from memoryview(self._chunk(node, number)[run])

        def read(node: int) -> float:
            return next(streams.get(node) or streams.setdefault(node, stream(node)))

        return read

    def _draw_truths(self, node: int, prior: Prior, rng: np.random.Generator) -> Floats:
        match prior:
            case Normal():
                return rng.normal(prior.mean, prior.sd, BLOCK)
            case Beta():
                return rng.beta(prior.a, prior.b, BLOCK)
            case Discrete():
                return np.array(prior.values)[_pick(prior.probabilities, rng.random(BLOCK))]
            case Dirichlet():
                self._hidden[node] = rng.dirichlet(prior.counts, BLOCK)
                return np.asarray(self._hidden[node] @ np.array(prior.values))
            case States():
                self._hidden[node], truths = _walk(prior, rng)
                return truths

    def _chunk(self, node: int, number: int) -> Floats:
        chunk = self._chunks.get((node, number))
        if chunk is None:
            chunk = self._chunks[node, number] = self._draw_readings(node, number)
        return chunk

    def _draw_readings(self, node: int, number: int) -> Floats:
        rng = np.random.default_rng((*self._key, node + 1, number))
        prior, truths, shape = self._priors[node], self.truths[:, [node]], (BLOCK, _CHUNK)
        match prior:
            case Normal():
                return truths + prior.noise * rng.standard_normal(shape)
            case Beta():
                return (rng.random(shape) < truths).astype(np.float64)
            case Discrete():
                return np.broadcast_to(truths, shape)
            case Dirichlet():
                rows = zip(self._hidden[node], rng.random(shape), strict=True)
                return np.array(prior.values)[[_pick(chances, row) for chances, row in rows]]
            case States():
                path = self._hidden[node][:, number * _CHUNK :][:, :_CHUNK]
                return np.hstack([path, np.repeat(truths, _CHUNK - path.shape[1], axis=1)])


class Draws:
    """Numbered runs, drawn a block at a time."""

    def __init__(self, priors: Sequence[Prior], seed: int) -> None:
        self._priors = priors
        self._seed = seed
        self._number = -1

    def block(self, number: int) -> Block:
        if number != self._number:
            self._number, self._block = number, Block(self._priors, self._seed, number)
        return self._block

    def run(self, number: int) -> tuple[Floats, Callable[[int], float]]:
        """Return one run's true values, and its `read(node_index)`."""
        block = self.block(number // BLOCK)
        return block.truths[number % BLOCK], block.sensor(number % BLOCK)


def _pick(chances: Sequence[float] | Floats, uniform: Floats) -> NDArray[np.intp]:
    edges = np.cumsum(chances)
    return np.asarray(np.searchsorted(edges[:-1], uniform * edges[-1], side="right"))


def _walk(prior: States, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Follow each run from the root to a leaf. Return the readings on the way, and its reward."""
    at = np.zeros(BLOCK, dtype=np.intp)
    depth = np.zeros(BLOCK, dtype=np.intp)
    taken = []
    for index, state in enumerate(prior.states):
        if state.outcomes and len(runs := np.flatnonzero(at == index)):
            picks = _pick([o.probability for o in state.outcomes], rng.random(len(runs)))
            taken.append((runs, depth[runs], np.array([o.reading for o in state.outcomes])[picks]))
            at[runs] = np.array([o.next for o in state.outcomes])[picks]
            depth[runs] += 1
    truths = np.array([state.reward for state in prior.states])[at]
    path = np.repeat(truths[:, None], depth.max(), axis=1)
    for runs, nth, readings in taken:
        path[runs, nth] = readings
    return path, truths
