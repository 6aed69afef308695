"""Many runs' true values and readings, laid out for compiled code."""

import math

import numpy as np

from planner.stated.arms import prior_of
from planner.stated.chains import Floats, Ints
from planner.stated.problem import Problem
from runtime.draws import BLOCK, Block


class Sample:
    """The draws of `runtime.draws` as levels. Readings are drawn as deep as they are asked for.

    A node's nth reading in a run is `readings[run, start[node] + n]`, for n below `drawn[node]`.
    """

    def __init__(self, problem: Problem, seed: int, runs: int) -> None:
        priors = [prior_of(node) for node in problem.network.nodes]
        self.runs = runs
        self._scale = problem.scale
        self._blocks = [Block(priors, seed, k) for k in range(math.ceil(runs / BLOCK))]
        self._first_depth = 32 if len(priors) <= 200 else 4
        self._used = 0
        self.truths = self._levels([block.truths for block in self._blocks])
        self.readings = np.empty((runs, self._first_depth * len(priors)))
        self.start: Ints = np.zeros(len(priors), np.int64)
        self.drawn: Ints = np.zeros(len(priors), np.int64)

    def deepen(self, node: int) -> None:
        depth = 3 * int(self.drawn[node]) or self._first_depth
        if self._used + depth > self.readings.shape[1]:
            more = np.empty((self.runs, depth + self._used // 2))
            self.readings = np.hstack([self.readings[:, : self._used], more])
        self.start[node], self.drawn[node] = self._used, depth
        self._used += depth
        self.readings[:, self.start[node] : self._used] = self._levels(
            [block.readings(node, depth) for block in self._blocks]
        )
        for block in self._blocks:
            block.forget()

    def _levels(self, blocks: list[Floats]) -> Floats:
        scale = self._scale
        return (scale.sign * np.vstack(blocks)[: self.runs] - scale.origin) / scale.scale
