"""From the optimal policy for an order to a few rules a stop and a map of when each applies.

Going backward, each stop's candidate rules are valued exactly against the stops already encoded.
Those that earn their bytes are kept, cells being weighted by how often a query arrives in them.
"""

from dataclasses import dataclass

import numpy as np

from planner.progress import report
from planner.stated.chains import Floats, Ints
from planner.stated.imitation import rules_like
from planner.stated.kernels import rule_gains
from planner.stated.passes import Model, Onward, Stage
from planner.stated.windows import windows_of
from runtime.stated.rules import RULE_NAMES, SKIP, StatedRules, Stop

# Candidate rules imitate this many cells at each stop, or fewer on a long tour.
SAMPLED_CELLS = 24
SAMPLED_IN_ALL = 2400
EVERY_CELL = 48
COLUMNS = 22
EVERY_COLUMN = 32
# On a lattice, neighbouring columns like the same rules, so candidates are tried in this many.
TRIED_COLUMNS = 8
# A cell that no forecast query reaches (a silent node can lead there) still avoids a loss of this.
BLUNDER = 0.02


@dataclass(frozen=True, eq=False)
class Encoder:
    """`column_of` pools the grid's levels into the map's columns. A rule must earn `tolerance`."""

    model: Model
    column_of: Ints
    tolerance: float
    sampled: int

    def stop(self, stage: Stage, onward: Onward, mass: Floats) -> tuple[Stop, Onward]:
        model, (height, width) = self.model, self.model.grid.shape
        chain, _, _, afford, _ = model.footing(stage)
        arm, levels = model.problem.arms[stage.node], model.grid.levels
        ceiling = float(stage.ceiling) if stage.ceiling < model.problem.terms.capacity else None
        skipped = model.stopping_values(stage, onward.value)
        advantage = model.back(stage, onward, skipped.copy())[1]
        cells = _sample(np.maximum(advantage[0], 0.0), mass.ravel(), self.sampled)
        value, stop = skipped[0].reshape(height, width).copy(), Stop((), (SKIP,))
        if len(cells):
            at = None if model.problem.collects else levels[cells % width]
            rules, unit = rules_like(
                arm, chain, advantage[:, cells].T, at, round(float(levels[0]), 2)
            )
            low, high = windows_of(rules, unit, arm, chain, levels)
            step_gain = model.look_ahead(stage, skipped, optimise=False)
            busy = np.union1d(np.flatnonzero(mass.sum(axis=0) > 1e-4 * mass.sum()), cells % width)
            busy, gathered = _thinned(busy, mass) if chain.width else (busy, mass)
            gains = rule_gains(chain, low, high, step_gain, afford, busy)
            kept = self._palette(self._pool(gains, gathered))
            gains = rule_gains(chain, low[kept], high[kept], step_gain, afford, np.arange(width))
            quits = model.arrive(stage, value + gains.max(axis=0), onward)[1]
            if quits is not None:
                gains[1:, quits] = np.minimum(gains[1:, quits], -BLUNDER)
            choice = self._map(self._pool(gains, mass))
            value += np.take_along_axis(gains, choice[None, :, self.column_of], axis=0)[0]
            stop = Stop(tuple(rules[k - 1] for k in kept[1:]), _letters(choice), unit, ceiling)
        return stop, model.arrive(stage, value, onward)[0]

    def _pool(self, gains: Floats, mass: Floats) -> Floats:
        columns = np.eye(self.column_of[-1] + 1)[self.column_of]
        unlikely = self._stickiness / BLUNDER / columns.sum(axis=0)[self.column_of]
        pooled: Floats = (gains * (mass + unlikely)) @ columns
        return pooled

    def _palette(self, pooled: Floats) -> list[int]:
        kept, best = [0], pooled[0]
        while len(kept) <= len(RULE_NAMES):
            added = np.maximum(pooled - best, 0.0).sum(axis=(1, 2))
            rule = int(added.argmax())
            if added[rule] <= (self.tolerance if len(kept) > 1 else 0.0):
                break
            kept.append(rule)
            best = np.maximum(best, pooled[rule])
        return kept

    def _map(self, pooled: Floats) -> Ints:
        """Choose a rule for each cell, leaning to its neighbours' so that the map packs small."""
        choice: list[list[int]] = []
        for row in pooled.transpose(1, 2, 0).tolist():
            chosen: list[int] = []
            for column, gains in enumerate(row):
                if chosen:
                    gains[chosen[-1]] += self._stickiness / 2
                if choice:
                    gains[choice[-1][column]] += self._stickiness
                chosen.append(gains.index(max(gains)))
            choice.append(chosen)
        return np.array(choice)

    @property
    def _stickiness(self) -> float:
        return self.tolerance / 30


def encode(
    model: Model, stages: list[Stage], masses: list[Floats], tolerance: float
) -> StatedRules:
    """`masses` holds, for each stop, how the optimal policy's queries arrive at it."""
    grid, problem = model.grid, model.problem
    column_of = _columns(sum((mass.sum(axis=0) for mass in masses), np.zeros(grid.shape[1])))
    sampled = min(SAMPLED_CELLS, max(8, SAMPLED_IN_ALL // (len(stages) or 1)))
    encoder, onward = Encoder(model, column_of, tolerance, sampled), model.end()
    stops: list[Stop] = []
    for stage, mass in zip(reversed(stages), reversed(masses), strict=True):
        report("Writing each node's rule", len(stops), len(stages))
        stop, onward = encoder.stop(stage, onward, mass)
        stops.append(stop)
    return StatedRules(
        origin=problem.scale.origin,
        scale=problem.scale.scale,
        stops=tuple(reversed(stops)),
        account=problem.terms.account,
        spent_edges=_edges(grid.rows, np.arange(len(grid.rows) - 1)),
        best_edges=_edges(grid.levels, np.flatnonzero(np.diff(column_of))),
    )


def choice_on(model: Model, rules: StatedRules, stop: Stop) -> Ints:
    """Read a stop's map at each cell of a grid: 0 to skip, else one more than the rule's index."""
    rows = np.searchsorted(rules.spent_edges, model.grid.rows, side="right")
    columns = np.searchsorted(rules.best_edges, model.grid.levels, side="right")
    lines = [np.array([(SKIP + RULE_NAMES).index(name) for name in line]) for line in stop.choice]
    table = np.array([line.take(columns, mode="clip") for line in lines])
    return table.take(rows, axis=0, mode="clip")


def _sample(gain: Floats, mass: Floats, count: int) -> Ints:
    """Pick cells worth a visit: all that are reached if few, else spread by what is at stake."""
    reached = np.flatnonzero((gain > 0) & (mass > 1e-9))
    if 0 < len(reached) <= EVERY_CELL:
        return reached
    stakes = np.sqrt(gain) * (mass + 1e-12) ** 0.75
    return _quantiles(stakes, count) if stakes.any() else reached


def _quantiles(weights: Floats, count: int) -> Ints:
    """Return up to `count` places, which stand for equal shares of the weights."""
    running = np.cumsum(weights)
    marks = (np.arange(count) + 0.5) / count * running[-1]
    places: Ints = np.unique(np.searchsorted(running, marks))
    return places


def _thinned(busy: Ints, mass: Floats) -> tuple[Ints, Floats]:
    """Pick a few of the busy columns, and give each the mass of those nearest to it."""
    few, width = busy[_quantiles(np.sqrt(mass[:, busy].sum(axis=0)), TRIED_COLUMNS)], mass.shape[1]
    nearest = few[np.abs(np.arange(width)[:, None] - few).argmin(axis=1)]
    return few, mass @ np.eye(width)[nearest]


def _columns(mass: Floats) -> Ints:
    reached = mass > 1e-9
    if np.count_nonzero(reached) <= EVERY_COLUMN:
        return np.asarray(np.maximum(0, np.cumsum(reached) - 1))
    share = np.cumsum(np.sqrt(mass)) - np.sqrt(mass) / 2
    columns: Ints = (share / share[-1] * (COLUMNS - 1e-9)).astype(np.int64)
    return np.searchsorted(np.unique(columns), columns)


def _edges(points: Floats, after: Ints) -> tuple[float, ...]:
    """Return short decimals about halfway from each of these points to the next."""
    edges = []
    for low, high in zip(points[after].tolist(), points[after + 1].tolist(), strict=True):
        middle = (low + high) / 2
        rounded = (round(middle, digits) for digits in range(20))
        edges.append(next(x for x in rounded if abs(x - middle) <= (high - low) / 8))
    return tuple(edges)


def _letters(choice: Ints) -> tuple[str, ...]:
    """Spell a map, leaving out the repeats that end a row and the rows that repeat at the end."""
    rows = ["".join((SKIP + RULE_NAMES)[rule] for rule in row) for row in choice.tolist()]
    rows = [row.rstrip(row[-1]) + row[-1] for row in rows]
    while len(rows) > 1 and rows[-1] == rows[-2]:
        rows.pop()
    return tuple(rows)
