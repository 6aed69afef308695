"""A good tour of many stops: a race of annealing searches, in which the slowest drop out.

Each walker has its own random stream and step count, so threads do not change the result.
"""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import numpy as np

from planner.tours.space import Floats, Placed, Space, Tabled
from planner.tours.starts import fill_region, greedy_walk
from planner.tours.walker import Walker

THREADS = 2
STAGES = 12
# The field has shrunk to one walker a thread after this many stages.
RACING_STAGES = 9
MOST_WALKERS = 32
FIRST_HEAT, LAST_HEAT = 1.2, 0.08
# A walker needs about this many steps a stop to show its promise, and this many a place to set up.
STEPS_PER_STOP, STEPS_PER_PLACE = 400, 60
# Only a first guess: under a time limit the true rate is measured at each stage.
STEPS_PER_S = 4e6


def search_tour(
    space: Space,
    prizes: Floats,
    limit: float,
    seed: int,
    effort: float = 1.0,
    seconds: float | None = None,
) -> list[int]:
    """Return the stops of a tour within `limit`. `seconds`, if given, replaces `effort`."""
    _load_kernels()
    deadline = math.inf if seconds is None else time.perf_counter() + seconds
    prizes = np.append(0.0, prizes[1:])
    if prizes.max() <= 0:
        return []
    prizes = prizes / prizes.max()
    prizes = np.where(prizes > 0, np.maximum(prizes, 1e-8), prizes)
    space, limit = _with_finite_limit(space, limit)
    steps = effort * min(1200 * len(space), 20_000 + 8000 * math.sqrt(len(space)))
    if seconds is not None:
        steps = seconds * STEPS_PER_S
    empty = Walker.at_start(space, prizes, limit)
    begin = partial(_begin, empty, space, prizes, limit, seed)
    walkers = [begin(0)]
    each = STEPS_PER_STOP * len(walkers[0].tour) + STEPS_PER_PLACE * len(space)
    count = THREADS * round(min(max(steps / each, THREADS), MOST_WALKERS) / THREADS)
    if seconds is not None:
        # First tours are poor, so one is improved even if a busy machine uses up the time.
        walkers[0].look_around()
        walkers[0].anneal(STEPS_PER_PLACE * (len(space) + 500) // 4, LAST_HEAT)
    with ThreadPoolExecutor(THREADS) as threads:
        walkers += threads.map(begin, range(1, count))
        winner = _race(walkers, steps / STAGES, deadline, threads)
    final = empty.fork(0)
    final.append(winner.tour)
    final.look_around()
    final.offer(np.argsort(-prizes, kind="stable")[: np.count_nonzero(prizes > 0)])
    return [int(stop) for stop in max(final, winner, key=lambda walker: walker.score).tour]


def _begin(
    empty: Walker, space: Space, prizes: Floats, limit: float, seed: int, number: int
) -> Walker:
    rng = np.random.default_rng((seed, number))
    walker = empty.fork(int(rng.integers(1 << 62)))
    if number % 2 and empty.irregular:
        walker.append(greedy_walk(space, prizes, limit, rng))
    fill_region(walker, space, prizes, limit, rng)
    walker.price_length(0.0 if len(walker.tour) >= np.count_nonzero(prizes > 0) else 0.7)
    return walker


def _race(
    walkers: list[Walker], steps: float, deadline: float, threads: ThreadPoolExecutor
) -> Walker:
    """Run the stages, each of `steps` in all or of a share of the time left."""
    shrink = (THREADS / len(walkers)) ** (1 / RACING_STAGES)
    field = len(walkers) / THREADS
    for stage in range(STAGES):
        began = time.perf_counter()
        run = partial(_run_stage, stage=stage, steps=steps / len(walkers), deadline=deadline)
        list(threads.map(run, walkers))
        walkers.sort(key=lambda walker: walker.score, reverse=True)
        field *= shrink
        del walkers[THREADS * max(1, round(field)) :]
        if deadline < math.inf:
            if (now := time.perf_counter()) >= deadline:
                break
            steps *= (deadline - now) / max(1, STAGES - 1 - stage) / (now - began)
    return walkers[0]


def _run_stage(walker: Walker, stage: int, steps: float, deadline: float) -> None:
    if stage % 4 == 0 and time.perf_counter() < deadline:
        walker.look_around()
    slices = math.ceil(steps / 20_000)
    for done in range(slices):
        if time.perf_counter() >= deadline:
            return
        cooled = (stage + (done + 0.5) / slices) / STAGES
        walker.anneal(int(steps / slices), FIRST_HEAT * (LAST_HEAT / FIRST_HEAT) ** cooled)


def _with_finite_limit(space: Space, limit: float) -> tuple[Space, float]:
    """Return the same problem with a limit on the scale of its distances, and above zero."""
    if isinstance(space, Placed):
        longest = 2 * float(space.between(0, np.arange(len(space))).max())
    elif math.isinf(longest := float(space.costs.max())):
        longest = float(space.costs.max(where=np.isfinite(space.costs), initial=0.0))
    if limit and longest:
        return space, min(limit, 2 * longest * len(space))
    if isinstance(space, Placed):
        return space, 1e-100
    return Tabled(np.where(space.costs > 0, np.inf, 0.0), space.closed), 1.0


@cache
def _load_kernels() -> None:
    """Compile or load the kernels before the clock starts, and on the caller's thread."""
    walker = Walker.at_start(Tabled(np.ones((3, 3)), closed=True), np.ones(3), 3.0)
    walker.offer(np.array([1]))
    walker.anneal(0, FIRST_HEAT)
