"""One query as the baselines play it: beliefs, spending, and the only way to take a reading.

Every budget is checked here, with the way home kept, so no baseline can overspend. Unlike a plan,
a baseline may come back to a node. It then pays the trip or the call, and the warm-up, again.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.compiled import inner
from planner.stated.chains import Floats

NONE = -1


def _record(counts: str, numbers: str) -> np.dtype[Any]:
    fields = [(name, "i8") for name in counts.split()] + [(name, "f8") for name in numbers.split()]
    return np.dtype(fields, align=True)


# `root` is the first step of a prior that lists its outcomes, and `scripted` marks a `states` one.
# `first_cost` and `horizon_cost` quote the next readings, and `worth` is a policy's own note.
ARM = _record(
    "node depth root scripted gaussian warm_start warm_count column drawn count step alive",
    "mean prior_sd weight rate toll home low high"
    " estimate square sd first_cost horizon_cost worth rival draw",
)
STEP = _record("first last", "reward sd cost index")
EDGE = _record("target", "reading chance")
STATE = _record(
    "policy top batch horizon paced rounds run here streak missing random",
    "sensing_limit travel_limit total_limit fare_weight keep boldness price"
    " sensing travel collected highest",
)


class Game(NamedTuple):
    """Arms are the nodes in play, in tour order. `legs` is empty where the station calls each.

    `warm` holds each arm's cost of a visit's first 0, 1, … readings, after which `rate` applies.
    """

    arms: NDArray[Any]
    steps: NDArray[Any]
    edges: NDArray[Any]
    warm: Floats
    legs: Floats
    readings: Floats
    state: Any


@inner
def begin(game: Game, run: int) -> None:
    state = game.state
    state.run, state.here, state.streak, state.random = run, NONE, 0, run
    state.sensing = state.travel = state.collected = 0.0
    state.highest = -np.inf
    for j in range(len(game.arms)):
        arm = game.arms[j]
        arm.count, arm.step, arm.alive, arm.rival = 0, arm.root, arm.depth > 0, np.nan
        arm.estimate, arm.sd = arm.mean, arm.prior_sd
        arm.square = arm.mean**2 + arm.prior_sd**2 * (arm.weight + 1)
        _quote(game, j)


@inner
def fare(game: Game, origin: int, j: int) -> float:
    cost: float = game.legs[origin + 1, j + 1] if len(game.legs) else game.arms[j].toll
    return 0.0 if origin == j else cost


@inner
def affordable(game: Game, j: int) -> bool:
    arm, state = game.arms[j], game.state
    sensing = state.sensing + arm.first_cost
    travel = state.travel + fare(game, state.here, j) + arm.home
    within = (sensing <= state.sensing_limit) & (travel <= state.travel_limit)
    can: bool = within & (sensing + travel <= state.total_limit) & (sensing + travel < np.inf)
    return can


@inner
def visit_cost(game: Game, j: int, count: int) -> float:
    """Return the cost of `count` more readings, or of as many as are left. It can only be a guess
    where the cost depends on the states to come."""
    arm = game.arms[j]
    count = min(count, arm.depth - arm.count)
    if arm.scripted:
        cost = count * game.steps[arm.step].cost
    else:
        before = game.state.streak if game.state.here == j else 0
        warmed, warming = min(before, arm.warm_count), min(before + count, arm.warm_count)
        cost = game.warm[arm.warm_start + warming] - game.warm[arm.warm_start + warmed]
        cost += arm.rate * (count - warming + warmed)
    return float(cost)


@inner
def read(game: Game, j: int, count: int) -> None:
    """Take up to `count` readings at arm `j`. A reading not yet drawn sets `state.missing`."""
    arm, state = game.arms[j], game.state
    for _ in range(count):
        if not affordable(game, j):
            return
        if arm.count == arm.drawn:
            state.missing = j
            return
        if state.here != j:
            left = state.here
            state.travel += fare(game, left, j)
            state.here, state.streak = j, 0
            if left != NONE:
                _quote(game, left)
        reading = game.readings[state.run, arm.column + arm.count]
        state.sensing += arm.first_cost
        state.collected += reading
        state.highest = max(state.highest, reading)
        state.streak += 1
        _learn(game, j, reading)
        _quote(game, j)


@inner
def _quote(game: Game, j: int) -> None:
    arm = game.arms[j]
    ended = arm.scripted and game.steps[arm.step].first == game.steps[arm.step].last
    arm.first_cost = np.inf if ended or arm.count >= arm.depth else visit_cost(game, j, 1)
    arm.horizon_cost = visit_cost(game, j, game.state.horizon)


@inner
def _learn(game: Game, j: int, reading: float) -> None:
    arm = game.arms[j]
    arm.count += 1
    arm.rival = np.nan
    if arm.step != NONE:
        miss, step = np.inf, game.steps[arm.step]
        for e in range(step.first, step.last):
            if abs(game.edges[e].reading - reading) < miss:
                miss, arm.step = abs(game.edges[e].reading - reading), game.edges[e].target
        arm.estimate, arm.sd = game.steps[arm.step].reward, game.steps[arm.step].sd
        return
    weight = arm.weight + arm.count
    arm.estimate += (reading - arm.estimate) / weight
    arm.square += (reading * reading - arm.square) / weight
    if arm.gaussian:
        arm.sd = arm.prior_sd * np.sqrt(arm.weight / weight)
    else:
        arm.sd = np.sqrt(max(0.0, arm.square - arm.estimate**2) / (weight + 1))
