"""Improving an order by its true value. Effort is counted in steps, so that plans repeat."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import permutations

import numpy as np

from planner.stated.chains import Floats, Ints
from planner.stated.passes import Model, Onward, Stage, legs_of

# Work is counted in multiply-adds, and this is what a call costs beside them.
CALL = 300_000
TRIES = 40


@dataclass(eq=False)
class Orders:
    """Values orders of the nodes in `pool`, among which `table` gives the travel costs."""

    model: Model
    pool: Ints
    table: Floats | None
    work: float = 0.0
    _place: dict[int, int] = field(init=False)

    def __post_init__(self) -> None:
        self._place = {node: place for place, node in enumerate(self.pool.tolist(), start=1)}

    def legs(self, tour: list[int]) -> list[float]:
        if self.table is None:
            return list(self.model.problem.costs.tolls[tour])
        return legs_of(self.table, (self._place[node] for node in tour))

    def stages(self, tour: list[int]) -> list[Stage]:
        return self.model.stages(tour, self.legs(tour))

    def fits(self, tour: list[int], longest: float = math.inf) -> bool:
        limit = min(longest, self.model.problem.terms.tour_limit)
        return math.fsum(self.legs(tour)) <= limit * (1 + 4e-14)

    def back(self, stage: Stage, onward: Onward) -> tuple[Onward, Floats]:
        self.work += self.cost_of(stage.node)
        return self.model.back(stage, onward)

    def cost_of(self, node: int) -> float:
        chain = self.model.chain(node)
        return CALL + (len(chain.child) + 6 * len(chain.reward)) * math.prod(self.model.grid.shape)

    def start(self, tour: list[int]) -> Floats:
        return self.model.grid.start(self.model.problem.fallback(tour))

    def value(self, tour: list[int]) -> float:
        return float(np.vdot(self.start(tour), self._suffixes(self.stages(tour))[0].value))

    def follow(self, tour: list[int]) -> "Trace":
        """Run the best policy for this order, and record where its queries go."""
        model, stages, onward, policy = self.model, self.stages(tour), self.model.end(), []
        for stage in reversed(stages):
            onward, advantage = self.back(stage, onward)
            policy.append(
                (np.packbits(advantage > 0, axis=0), len(advantage), advantage[0] > -1e29)
            )
        masses, sensing, travel = [self.start(tour)], 0.0, 0.0
        going, endings = masses[0], []
        for stage, leg, (bits, states, stays) in zip(
            stages, self.legs(tour), reversed(policy), strict=True
        ):
            reads_on = np.unpackbits(bits, axis=0, count=states).view(bool)
            if stage.leg:
                going = going * stays.reshape(going.shape)
            flow = model.forward_at_best(stage, going, reads_on)
            endings.append(ended := (flow.stopped + flow.cut).sum(axis=0))
            sensing += float(ended @ model.chain(stage.node).paid)
            travel += leg * float(going.sum() if model.problem.costs.is_route else ended[1:].sum())
            masses.append(going := flow.onward)
        value = float(np.vdot(masses[0], onward.value))
        return Trace(value, sensing, travel, masses[:-1], endings)

    def best_of_all(self, effort: float) -> list[int] | None:
        """Try every order of every subset of the pool, if that is within `effort`."""
        pool = self.pool.tolist()
        if (
            len(pool) > 7
            or 3 * math.factorial(max(0, len(pool) - 1)) * sum(map(self.cost_of, pool)) > effort
        ):
            return None
        known: dict[tuple[Stage, ...], Onward] = {(): self.model.end()}

        def worth(stages: tuple[Stage, ...]) -> Onward:
            if stages not in known:
                known[stages] = self.back(stages[0], worth(stages[1:]))[0]
            return known[stages]

        def merit(tour: list[int]) -> tuple[float, float]:
            value = np.vdot(self.start(tour), worth(tuple(self.stages(tour))).value)
            return round(float(value), 9), -math.fsum(self.legs(tour))

        tours = [list(t) for size in range(len(pool) + 1) for t in permutations(pool, size)]
        return max(filter(self.fits, tours), key=merit)

    def improve(self, tour: list[int], prizes: Floats, effort: float, longest: float) -> list[int]:
        """Sweep along the order, keeping each change that helps the queries which get that far.

        The stops before a change keep their rules and those after it their values, so a change
        costs only the stops it moves, and a gain found is a gain for certain.
        """
        rng, end = random.Random(self.model.problem.seed), self.work + effort
        for _ in range(8):
            before, position = tour, 0
            stages, mass = self.stages(tour), self.start(tour)
            suffixes = self._suffixes(stages)
            while position <= len(tour) and self.work < end:
                until = self.work + effort / 3 / (len(tour) + 1)
                for trial in self._changes(tour, position, prizes, longest, rng):
                    fresh = self.stages(trial)
                    tail = _common_end(fresh[position:], stages[position:])
                    changed = fresh[position : len(fresh) - tail]
                    values = self._suffixes(changed, suffixes[len(stages) - tail])
                    entry = self.start(trial) if position == 0 else mass
                    if (
                        np.vdot(entry, values[0].value)
                        > np.vdot(mass, suffixes[position].value) + 1e-7
                    ):
                        suffixes[position : len(stages) - tail + 1] = values
                        tour, stages, mass = trial, fresh, entry
                        break
                    if self.work > until:
                        break
                if position < len(tour):
                    advantage = self.back(stages[position], suffixes[position + 1])[1]
                    mass = self.model.forward_at_best(stages[position], mass, advantage > 0).onward
                position += 1
            if tour is before or self.work >= end:
                break
        return tour

    def _suffixes(self, stages: list[Stage], onward: Onward | None = None) -> list[Onward]:
        values = [onward or self.model.end()]
        for stage in reversed(stages):
            values.append(self.back(stage, values[-1])[0])
        return values[::-1]

    def _changes(
        self, tour: list[int], at: int, prizes: Floats, longest: float, rng: random.Random
    ) -> Iterator[list[int]]:
        """Yield orders that fit the travel budget and first differ at position `at`."""
        problem, head, rest = self.model.problem, tour[:at], tour[at:]
        outside = np.setdiff1d(self.pool, tour)
        odds = prizes[outside] + 1e-12
        if self.table is not None and len(outside):
            away = self.table[
                self._place[head[-1]] if head else 0, [self._place[i] for i in outside]
            ]
            odds = odds / (away + 1e-3 * np.median(away) + 1e-100) ** 2
        odds, seen, fallback = np.cumsum(odds).tolist(), [rest], problem.fallback(tour)
        for _ in range(TRIES):
            self.work += CALL / 10
            far = min(len(rest), 1 + int(rng.expovariate(0.3 if self.table is None else 0.12)) + 1)
            moves = [
                rest[1:],
                rest[1:far] + rest[:1] + rest[far:],
                rest[far - 1 : far] + rest[: far - 1] + rest[far:],
            ]
            if self.table is not None:
                moves += [rest[:far][::-1] + rest[far:], rest[::-1]]
            if len(outside):
                new = [int(rng.choices(outside, cum_weights=odds)[0])]
                moves += [new + rest, new + rest[1:], new + rest[: far - 1] + rest[far:]]
                moves.append(rest[1:far] + new + rest[far:])
            trial = rng.choice(moves)
            if trial not in seen and self.fits(head + trial, longest):
                seen.append(trial)
                if at == 0 or problem.fallback(head + trial) >= fallback:
                    yield head + trial


@dataclass(frozen=True, eq=False)
class Trace:
    """A policy's value net of prices and its mean spending.

    For each stop, `masses` is how queries arrive by cell, and `endings` how they leave by state.
    """

    value: float
    sensing: float
    travel: float
    masses: list[Floats]
    endings: list[Floats]


def _common_end(a: list[Stage], b: list[Stage]) -> int:
    count = 0
    while count < min(len(a), len(b)) and a[-1 - count] == b[-1 - count]:
        count += 1
    return count
