"""The baselines' decisions, compiled. Each names the best estimates at the end, read or not."""

import math
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from planner.baselines.game import NONE, Game, affordable, begin, fare, read, visit_cost
from planner.compiled import inner, unmanaged
from planner.stated.chains import Floats, Ints

NORMALS = 1 << 14
REDRAWS = 24


class Rule(IntEnum):
    SWEEPS = 0
    KNOWLEDGE_GRADIENT = 1
    TOP_TWO = 2
    RATIO_INDEX = 3
    UPPER_BOUND = 4
    THOMPSON = 5
    ONCE = 6


class Aids(NamedTuple):
    """`normals` are standard draws. `bonus[arm, count, point]` is the ratio index less the
    estimate, from `arm.low` to `arm.high`. `ranked` and `values` are room for sorting."""

    normals: Floats
    bonus: Floats
    layer_of: Ints
    ranked: Ints
    values: Floats


@unmanaged
def play(game: Game, aids: Aids, first_run: int, named: Ints, totals: Floats) -> int:
    """Play on from `first_run`. Return the run that lacked a reading, or the number of runs.

    A row of `totals` gets sensing, travel, the sum of the readings, the highest reading, and the
    mean estimate of the nodes named.
    """
    arms, state = game.arms, game.state
    state.missing = NONE
    for run in range(first_run, len(named)):
        begin(game, run)
        if state.policy == Rule.SWEEPS:
            _sweep(game, aids)
        elif state.policy == Rule.ONCE:
            for j in range(len(arms)):
                read(game, j, 1)
        else:
            while state.missing == NONE:
                choice = _top_two(game, aids) if state.policy == Rule.TOP_TWO else _best(game, aids)
                if choice == NONE:
                    break
                read(game, choice, state.batch)
        if state.missing != NONE:
            return run
        _rank_estimates(game, aids, state.top)
        totals[run, 0] = state.sensing
        totals[run, 1] = state.travel + (0.0 if state.here == NONE else arms[state.here].home)
        totals[run, 2], totals[run, 3], totals[run, 4] = state.collected, state.highest, 0.0
        for k in range(state.top):
            named[run, k] = arms[aids.ranked[k]].node
            totals[run, 4] += aids.values[k] / state.top
    return len(named)


@inner
def _rank(game: Game, aids: Aids, count: int) -> None:
    """Put the `count` arms with the highest `draw` in `aids.ranked`, and those in `aids.values`."""
    ranked, values = aids.ranked, aids.values
    for k in range(count):
        ranked[k], values[k] = 0, -np.inf
    for j in range(len(game.arms)):
        value, k = game.arms[j].draw, count - 1
        if value > values[k]:
            while k and value > values[k - 1]:
                ranked[k], values[k] = ranked[k - 1], values[k - 1]
                k -= 1
            ranked[k], values[k] = j, value


@inner
def _rank_estimates(game: Game, aids: Aids, count: int) -> None:
    for j in range(len(game.arms)):
        game.arms[j].draw = game.arms[j].estimate
    _rank(game, aids, count)


@inner
def _sweep(game: Game, aids: Aids) -> None:
    """Successive halving, to and fro along the tour. With one round it is even polling."""
    arms, state = game.arms, game.state
    for done in range(state.rounds):
        here, trip, alive = state.here, 0.0, 0
        for k in range(len(arms)):
            j = len(arms) - 1 - k if done % 2 else k
            if arms[j].alive:
                here, trip, alive = j, trip + fare(game, here, j), alive + 1
        if not alive:
            return
        left = state.rounds - done
        spare = state.total_limit - state.sensing - state.travel - arms[here].home
        energy = min((state.sensing_limit - state.sensing) / left, spare / left - trip)
        each = _equal_share(game, energy)
        energy -= _round_cost(game, each)
        for k in range(len(arms)):
            j = len(arms) - 1 - k if done % 2 else k
            if arms[j].alive:
                extra = visit_cost(game, j, each + 1) - visit_cost(game, j, each)
                read(game, j, each + (extra <= energy))
                energy -= extra if extra <= energy else 0.0
        if left > 1:
            _eliminate(game, aids, min(alive, max(state.top + 1, math.ceil(alive * state.keep))))


@inner
def _round_cost(game: Game, each: int) -> float:
    cost = 0.0
    for j in range(len(game.arms)):
        if game.arms[j].alive:
            cost += visit_cost(game, j, each)
    return cost


@inner
def _equal_share(game: Game, energy: float) -> int:
    """Return how many readings every arm still in can take on `energy`, and 1 at least."""
    low, high = 1, 2
    while high < 1 << 20 and _round_cost(game, high) <= energy:
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if _round_cost(game, middle) <= energy else (low, middle)
    return low


@inner
def _eliminate(game: Game, aids: Aids, kept: int) -> None:
    for j in range(len(game.arms)):
        arm = game.arms[j]
        arm.draw, arm.alive = arm.estimate if arm.alive else -np.inf, 0
    _rank(game, aids, kept)
    for k in range(kept):
        game.arms[aids.ranked[k]].alive = 1


@inner
def _best(game: Game, aids: Aids) -> int:
    """Return the affordable arm with the highest positive score, by the rule in play."""
    arms, state = game.arms, game.state
    if state.policy == Rule.KNOWLEDGE_GRADIENT:
        _note_gradients(game, aids)
    elif state.policy == Rule.THOMPSON:
        _draw_values(game, aids)
    choice, highest, weight = NONE, state.price, state.fare_weight
    if state.paced:
        sensing_left = 1 - state.sensing / state.sensing_limit
        weight *= sensing_left / max(1e-9, 1 - state.travel / state.travel_limit)
    for j in range(len(arms)):
        if not affordable(game, j):
            continue
        arm, trip = arms[j], weight * fare(game, state.here, j)
        if state.policy == Rule.RATIO_INDEX:
            if np.isnan(arm.rival):
                arm.rival, arm.worth = 0.0, _ratio_index(game, aids, j)
            score = arm.worth / (1 + trip)
        else:
            gain = arm.worth
            if state.policy != Rule.KNOWLEDGE_GRADIENT:
                hope = arm.estimate + state.boldness * arm.sd
                gain = arm.draw if state.policy == Rule.THOMPSON else hope
                gain *= min(state.horizon, arm.depth - arm.count)
            score = gain / (arm.horizon_cost + trip + 1e-100)
        if score > highest:
            choice, highest = j, score
    if state.policy == Rule.RATIO_INDEX:
        # An index is never below its estimate. Where the highest is an estimate, it says "choose".
        _rank_estimates(game, aids, state.top)
        if highest <= aids.values[state.top - 1]:
            return NONE
    return choice


@inner
def _ratio_index(game: Game, aids: Aids, j: int) -> float:
    """Return the index where it comes from playing on, and 0 where choosing at once earns it."""
    arm, bonus = game.arms[j], 0.0
    if arm.step != NONE:
        bonus = game.steps[arm.step].index - arm.estimate
    elif arm.count < len(aids.layer_of):
        row = aids.bonus[j, aids.layer_of[arm.count]]
        at = min(max((arm.estimate - arm.low) / (arm.high - arm.low), 0.0), 1.0) * (len(row) - 1)
        point = min(int(at), len(row) - 2)
        bonus = row[point] + (at - point) * (row[point + 1] - row[point])
    return float(arm.estimate + bonus) if bonus > 0 else 0.0


@inner
def _note_gradients(game: Game, aids: Aids) -> None:
    """Set each arm's `worth` to what its next readings are expected to add to the answer."""
    arms, state = game.arms, game.state
    _rank_estimates(game, aids, state.top + 1)
    last_in, first_out = aids.values[state.top - 1], aids.values[state.top]
    for j in range(len(arms)):
        arm = arms[j]
        rival = first_out if arm.estimate >= last_in else last_in
        if rival == arm.rival:
            continue
        count, gap = min(state.horizon, arm.depth - arm.count), abs(arm.estimate - rival)
        shift = arm.sd * np.sqrt(count / (arm.weight + arm.count + count)) if count else 0.0
        arm.rival, arm.worth = rival, 0.0
        if gap < 30 * shift:
            z = gap / shift
            density = np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
            arm.worth = shift * (density - z * math.erfc(z / np.sqrt(2)) / 2)
        if arm.step != NONE:
            # The listed outcomes give the exact gain. The normal one only breaks ties at zero.
            arm.worth *= 1e-3
            side = 1.0 if arm.estimate < rival else -1.0
            for e in range(game.steps[arm.step].first, game.steps[arm.step].last):
                edge = game.edges[e]
                arm.worth += edge.chance * max(0.0, side * (game.steps[edge.target].reward - rival))


@inner
def _uniform(state: Any) -> float:
    """Draw from [0, 1) with a congruential generator, so that a replayed run repeats."""
    state.random = (state.random * 48271 + 1_013_904_223) % 2_147_483_647
    return float(state.random) / 2_147_483_647


@inner
def _draw_values(game: Game, aids: Aids) -> None:
    """Set each arm's `draw` from its posterior: as listed, or else from a normal like it."""
    offset = int(_uniform(game.state) * NORMALS)
    for j in range(len(game.arms)):
        arm = game.arms[j]
        arm.draw = arm.estimate + arm.sd * aids.normals[offset + j]
        at = arm.step
        while at != NONE and game.steps[at].first < game.steps[at].last:
            e, chance = game.steps[at].first, _uniform(game.state)
            while e + 1 < game.steps[at].last and chance >= game.edges[e].chance:
                e, chance = e + 1, chance - game.edges[e].chance
            at = game.edges[e].target
            arm.draw = game.steps[at].reward


@inner
def _top_two(game: Game, aids: Aids) -> int:
    """Draw until the top changes, and read a node that left it or, as often, one that joined."""
    arms, state = game.arms, game.state
    _draw_values(game, aids)
    _rank(game, aids, state.top)
    for j in range(len(arms)):
        arms[j].alive = arms[j].draw >= aids.values[state.top - 1]
    leads = _uniform(state) < 0.5
    for redraw in range(REDRAWS):
        _draw_values(game, aids)
        _rank(game, aids, state.top)
        choice, closest, edge = NONE, np.inf, aids.values[state.top - 1]
        for j in range(len(arms)):
            arm = arms[j]
            # When no draw will change the top, the nearest miss stands in.
            changed = (arm.draw >= edge) != arm.alive or redraw == REDRAWS - 1
            if changed and affordable(game, j):
                miss = abs(arm.draw - edge) + (1e9 if arm.alive != leads else 0.0)
                if miss < closest:
                    choice, closest = j, miss
        if choice != NONE:
            return choice
    return NONE
