"""One run of a policy or of the oracle, compiled from the very functions that `Monitor` calls."""

import hashlib
import inspect
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from planner.compiled import compiled
from runtime.monitor import divergence, indices, knapsacks, policies, spells, state
from runtime.monitor.policies import choose, observe
from runtime.monitor.state import IDLE, Arm, Bandit

Records = NDArray[Any]
Floats = NDArray[np.float64]
Counts = NDArray[np.int64]
Keys = NDArray[np.uint64]
ORACLE = -1
_SHARED = (divergence, indices, knapsacks, policies, spells, state)


def as_records(structs: Sequence[Arm] | Sequence[Bandit]) -> Records:
    """Copy structs into numpy records, whose fields compiled code reads by the same names."""
    fields = [(field.name, field.type) for field in msgspec.structs.fields(structs[0])]
    rows = [msgspec.structs.astuple(struct) for struct in structs]
    return np.array(rows, np.dtype(fields, align=True))


@register_jitable  # type: ignore[untyped-decorator]
def sample(key: np.uint64, play: int, rate: float, noise: float) -> float:
    """Return a node's reward on a given play, the same whoever asks and when (SplitMix64)."""
    bits = key + np.uint64(play) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    uniform = (float(bits >> np.uint64(32)) + 0.5) / 2**32
    if not noise:
        return 1.0 if uniform < rate else 0.0
    angle = float(bits & np.uint64(0xFFFFFFFF)) * (2 * math.pi / 2**32)
    return rate + noise * math.sqrt(-2 * math.log(uniform)) * math.cos(angle)


def _build(sources: str) -> Callable[[Records, Records, Floats, Keys, Counts, Counts], None]:
    """numba watches only this file for changes, but also keys its cache by a closure's values."""

    @compiled
    def play(
        bandits: Records, arms: Any, rates: Floats, keys: Keys, marks: Counts, plays: Counts
    ) -> None:
        """Fill `plays[i]` with each arm's plays after `marks[i]` slots.

        The oracle needs the arms in order of rate, highest first.
        """
        assert len(sources)
        bandit = bandits[0]
        for mark in range(len(marks)):
            while bandit.elapsed < marks[mark]:
                number = _greedy(bandit, arms) if bandit.policy == ORACLE else choose(bandit, arms)
                if number != IDLE:
                    arm = arms[number]
                    reward = sample(keys[number], arm.plays, rates[number], bandit.noise)
                    observe(bandit, arm, number, reward)
            for number in range(len(arms)):
                plays[mark, number] = arms[number].plays

    return play


@register_jitable  # type: ignore[untyped-decorator]
def _greedy(bandit: Bandit, arms: Sequence[Arm]) -> int:
    for number in range(len(arms)):
        if arms[number].ready <= bandit.elapsed:
            return number
    bandit.elapsed += 1
    return IDLE


def _share_with_numba() -> str:
    """Let compiled code call the runtime's functions, and return a digest of their source."""
    digest = hashlib.sha256()
    for module in _SHARED:
        digest.update(Path(inspect.getfile(module)).read_bytes())
        for _, function in inspect.getmembers(module, inspect.isfunction):
            if function.__module__ == module.__name__:
                register_jitable(error_model="numpy")(function)
    return digest.hexdigest()


play = _build(_share_with_numba())
