"""A network's nodes as arms of a game, and a way to play any baseline on some of them."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.baselines import indices
from planner.baselines.game import ARM, EDGE, NONE, STATE, STEP, Game
from planner.baselines.policies import NORMALS, Aids, Rule, play
from planner.baselines.sample import Sample
from planner.stated.arms import prior_of
from planner.stated.chains import Chain, Floats, Ints, chain_for
from planner.stated.problem import Problem
from runtime.priors import Discrete, Normal, States
from runtime.purse import with_slack
from runtime.spec import MAX_NODES, Budget, Node


@dataclass(frozen=True)
class Setting:
    """A baseline with all of its choices made. It reads only the nodes of `pool`.

    It judges a node by its next `horizon` readings, and takes `batch` before it judges again.
    Travel counts at `fare_weight`, and if `paced` for more as it runs out ahead of sensing. Sweeps
    keep the share `keep` after each of `rounds`. An upper bound lies `boldness` sds above the
    estimate. A score below `price` ends the query.
    """

    rule: Rule
    budget: Budget
    pool: tuple[int, ...] = ()
    batch: int = 1
    horizon: int = 1
    paced: bool = False
    fare_weight: float = 0.0
    rounds: int = 1
    keep: float = 0.5
    boldness: float = 0.0
    price: float = 0.0


class Played(NamedTuple):
    """One entry a run, with values as levels. `believed` is the mean estimate of those named."""

    named: Ints
    sensing: Floats
    travel: Floats
    collected: Floats
    highest: Floats
    believed: Floats


class Lineup:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._arms = arms = np.zeros(len(problem.arms), ARM)
        arms["node"], arms["root"] = np.arange(len(arms)), NONE
        arms["mean"], arms["prior_sd"] = problem.means, problem.sds
        steps: list[tuple[Any, ...]] = []
        edges: list[tuple[Any, ...]] = []
        warm: list[float] = []
        self._listed: dict[int, Chain] = {}
        roots: dict[Node, int] = {}
        for record, arm in zip(arms, problem.arms, strict=True):
            prior = prior_of(arm)
            record["scripted"] = isinstance(prior, States)
            record["gaussian"] = isinstance(prior, Normal)
            record["weight"] = 0.0 if isinstance(prior, States) else prior.weight
            revealed = not (problem.collects or record["scripted"] or record["weight"])
            record["depth"] = 1 if revealed else arm.max_readings
            record["warm_start"], record["warm_count"] = len(warm), len(arm.cost) - 1
            record["rate"] = arm.cost[-1]
            warm += [arm.cost_of(count) for count in range(len(arm.cost))]
            if isinstance(prior, States | Discrete):
                if arm not in roots:
                    roots[arm] = len(steps)
                    self._listed[roots[arm]] = _list_outcomes(arm, steps, edges)
                record["root"] = roots[arm]
        self._tables = np.array(steps, STEP), np.array(edges, EDGE), np.array(warm, np.float64)
        self._by_mean = np.argsort(-problem.means, kind="stable")
        self._normals = np.random.default_rng(problem.seed).standard_normal(NORMALS + 2 * MAX_NODES)
        self._legs = lru_cache(maxsize=2)(problem.costs.table)
        self._bonus = lru_cache(maxsize=4096)(indices.bonus_table)

    @property
    def depths(self) -> Ints:
        """The most readings of each node that could be of use."""
        depths: Ints = np.minimum(self._arms["depth"], self.problem.depths)
        return depths

    def play(self, setting: Setting, sample: Sample, travels: bool = True) -> Played:
        """Play every run of `sample`. Without `travels`, the caller accounts for the travel."""
        problem, pool = self.problem, np.array(setting.pool, dtype=np.int64)
        spare = self._by_mean[~np.isin(self._by_mean, pool)][: problem.top + 1]
        arms, legs = self._arms[np.append(pool, spare)], np.zeros((0, 0))
        arms["depth"][len(pool) :] = 0
        if travels and problem.costs.is_route:
            legs = np.pad(self._legs(setting.pool), (0, len(spare)))
            arms["home"] = legs[1:, 0]
        elif travels:
            arms["toll"][: len(pool)] = problem.costs.tolls[pool]
        aids, state = self._aids(setting, arms), _state(setting, problem.top)
        named, totals = np.zeros((sample.runs, problem.top), np.int64), np.zeros((sample.runs, 5))
        for node in pool[sample.drawn[pool] == 0]:
            sample.deepen(node)
        run = 0
        while True:
            arms["column"], arms["drawn"] = sample.start[arms["node"]], sample.drawn[arms["node"]]
            game = Game(arms, *self._tables, legs, sample.readings, state)
            run = play(game, aids, run, named, totals)
            if run == sample.runs:
                return Played(named, *totals.T)
            sample.deepen(arms["node"][state["missing"]])

    def _aids(self, setting: Setting, arms: NDArray[Any]) -> Aids:
        bonus = np.zeros((0, 0, 0))
        if setting.rule == Rule.RATIO_INDEX:
            bonus = self._index(arms[: len(setting.pool)], setting.budget)
        room = np.zeros(len(arms) + 1, np.int64), np.zeros(len(arms) + 1)
        return Aids(self._normals, bonus, indices.LAYER_OF, *room)

    def _index(self, arms: NDArray[Any], budget: Budget) -> Floats:
        """Write the ratio indices of listed steps, and return the other arms' tables."""
        capacity = min(with_slack(budget.sensing), with_slack(budget.total), 1e100)
        bonus = np.zeros((len(arms), len(indices.COUNTS), indices.POINTS))
        for root in np.unique(arms["root"][arms["root"] != NONE]):
            found = indices.playing_indices(self._listed[root], capacity)
            self._tables[0]["index"][root : root + len(found)] = found
        for j in np.flatnonzero(arms["root"] == NONE):
            node = arms["node"][j]
            arm, depth = self.problem.arms[node], int(self.problem.depths[node])
            arms["low"][j], arms["high"][j], bonus[j] = self._bonus(arm, depth, capacity)
        return bonus


def _state(setting: Setting, top: int) -> Any:
    state = np.zeros(1, STATE)[0]
    state["policy"], state["top"] = setting.rule, top
    for name in ("batch", "horizon", "paced", "rounds", "fare_weight", "keep", "boldness", "price"):
        state[name] = getattr(setting, name)
    for name in ("sensing", "travel", "total"):
        state[f"{name}_limit"] = with_slack(getattr(setting.budget, name))
    return state


def _list_outcomes(arm: Node, steps: list[tuple[Any, ...]], edges: list[tuple[Any, ...]]) -> Chain:
    """Append the steps and edges of a `discrete` or `states` prior, and return its chain."""
    chain, prior = chain_for(arm, 1), prior_of(arm)
    readings = chain.reward[chain.child].tolist()
    if isinstance(prior, States):
        going = [prior.states[step.state] for step in arm.steps() if step.successors]
        readings = [outcome.reading for state in going for outcome in state.outcomes]
    variances = np.zeros(len(chain.reward))
    for u in np.flatnonzero(np.diff(chain.first))[::-1]:
        out = slice(chain.first[u], chain.first[u + 1])
        jumps = chain.reward[chain.child[out]] - chain.reward[u]
        variances[u] = chain.chance[out] @ (variances[chain.child[out]] + jumps**2)
    first, root = chain.first + len(edges), len(steps)
    edges += zip(chain.child + root, readings, chain.chance, strict=True)
    for u, variance in enumerate(variances):
        cost = chain.due[u] - chain.paid[u]
        steps.append((first[u], first[u + 1], chain.reward[u], math.sqrt(variance), cost, 0.0))
    return chain
