"""The public monitor: node ids, checked arguments and a memory, around the policies."""

import math
import random
from collections.abc import Hashable, Mapping
from typing import Generic, Literal, NamedTuple, SupportsIndex, TypeVar

import msgspec

from runtime.errors import InputError
from runtime.monitor.policies import choose, observe, start
from runtime.monitor.state import BEST, IDLE, NEVER, ROUNDING, Arm, Bandit, left, schedule, set_left
from runtime.record import Record
from runtime.spec import MAX_NODES

NodeId = TypeVar("NodeId", bound=Hashable)
# Far beyond any reading, and small enough that sums of rewards stay finite.
LARGEST = 1e150
# What a memory hands on. The settings are the new monitor's, and the rest is cached.
_CLOCK = ("elapsed", "random", "time_price")
_SPELLS = ("pair_products", "pair_noise", "pair_variance", "persistence")
_LEARNED = ("plays", "total", "spent", "rests_until", "price", "last_reward", "last_slot")


class Standing(NamedTuple):
    """One node so far. `mean` is None until it is sampled; `spent` and `left` are in charges."""

    samples: int
    mean: float | None
    spent: float
    left: float


class _Memory(Record, frozen=True):
    version: Literal[1]
    rewards: tuple[float, float, float]
    bandit: Bandit
    arms: dict[str, Arm]


class Monitor(Generic[NodeId]):
    """Chooses one node to sample in each slot, to gather the most reward within the nodes' budgets.

    Budgets count charges. Under `charge="sample"` each sample is one; under `"event"` a sample
    costs its reward, scaled from 0 to 1. `recharge` is gained each slot, up to `capacity`; each is
    one number for all nodes, or a mapping. `horizon` is the number of slots, if that is known.

    Rewards lie within `bounds`, or are Gaussian if their standard deviation, `noise`, is given.
    `memory` resumes an earlier monitor: the nodes that it knew keep what they had left.
    """

    def __init__(
        self,
        budgets: Mapping[NodeId, float],
        charge: str = "sample",
        policy: str = "best",
        horizon: int | None = None,
        seed: int = 0,
        *,
        recharge: float | Mapping[NodeId, float] = 0.0,
        capacity: float | Mapping[NodeId, float] = math.inf,
        bounds: tuple[float, float] | None = None,
        noise: float | None = None,
        memory: bytes = b"",
    ) -> None:
        if not isinstance(budgets, Mapping) or not 0 < len(budgets) <= MAX_NODES:
            raise InputError(f"budgets must map each of 1 to {MAX_NODES:,} node ids to a number")
        if not isinstance(seed, SupportsIndex):
            raise InputError(f"seed must be a whole number, not {seed!r}")
        draws = random.Random(int(seed))
        self._given = list(budgets)
        self._ids = draws.sample(self._given, len(budgets))
        self._numbers = {node: number for number, node in enumerate(self._ids)}
        columns = (
            self._by_node("budget", budgets, 0.0),
            self._by_node("recharge", recharge, 0.0, LARGEST),
            self._by_node("capacity", capacity, math.inf),
        )
        self._arms = [Arm(*row) for row in zip(*columns, strict=True)]
        self._low, self._high = _reward_range(bounds, noise)
        self._zero, self._span = (0.0, 1.0) if noise else (self._low, self._high - self._low)
        if horizon is not None:
            _amount("horizon", horizon)
        self._bandit = start(self._arms, charge, policy, horizon, noise or 0.0, draws.random())
        self._chosen = IDLE
        if memory:
            self._resume(memory)

    @property
    def elapsed(self) -> int:
        """The number of slots that are over, idle ones included."""
        return self._bandit.elapsed

    def choose(self) -> NodeId | None:
        """Name the node to sample. None means that no node is available, and ends the slot."""
        self._chosen = number = choose(self._bandit, self._arms)
        return None if number == IDLE else self._ids[number]

    def update(self, node: NodeId, reward: float) -> None:
        """Take in a sample from `node`, charge for it and end the slot."""
        number = self._number(node)
        try:
            fits = self._low <= reward <= self._high
        except (TypeError, ValueError):
            fits = False
        if not fits:
            wanted = f"a number from {self._low:g} to {self._high:g}"
            raise InputError(f"the reward for node {node!r} must be {wanted}, not {reward!r}")
        arm = self._arms[number]
        # A chosen node has been sampled by now, even if its budget was cut in the meantime.
        if number != self._chosen and left(arm, self.elapsed) < 1 - ROUNDING:
            raise InputError(f"node {node!r} has no budget for a sample: take choose()'s node")
        self._chosen = IDLE
        observe(self._bandit, arm, number, (float(reward) - self._zero) / self._span)

    def skip(self, node: NodeId, slots: int = 0) -> None:
        """End a slot in which `node` gave no sample, and set it aside for `slots` more.

        Nothing is learned or charged. If the attempt cost something, follow with `set_budget`.
        """
        arm, rest = self._arms[self._number(node)], _amount("slots", slots)
        self._bandit.elapsed += 1
        arm.rests_until = int(min(self.elapsed + rest, NEVER))
        schedule(arm)
        self._chosen, self._bandit.lead_until = IDLE, 0

    def set_budget(self, node: NodeId, budget: float) -> None:
        """Say what `node` has left now, as after a battery change or a report of its level."""
        arm = self._arms[self._number(node)]
        set_left(arm, self.elapsed, _amount(f"the budget of node {node!r}", budget))
        self._bandit.lead_until = 0

    def standings(self) -> dict[NodeId, Standing]:
        """Return what has been learned of each node, and spent on it."""
        standings = {}
        for node in self._given:
            arm = self._arms[self._numbers[node]]
            mean = self._zero + self._span * arm.total / arm.plays if arm.plays else None
            standings[node] = Standing(arm.plays, mean, arm.spent, max(0, left(arm, self.elapsed)))
        return standings

    def memory(self) -> bytes:
        """Return what a new monitor needs in order to carry on. It knows nodes by `str(id)`."""
        arms = dict(zip(map(str, self._ids), self._arms, strict=True))
        rewards = (self._low, self._high, self._bandit.noise)
        return msgspec.msgpack.encode(_Memory(1, rewards, self._bandit, arms))

    def _resume(self, content: bytes) -> None:
        try:
            memory = msgspec.msgpack.decode(content, type=_Memory)
        except (msgspec.DecodeError, TypeError) as error:
            raise InputError(f"memory is not what Monitor.memory() returned: {error}") from None
        bandit = self._bandit
        if memory.rewards != (self._low, self._high, bandit.noise):
            raise InputError("memory comes from a monitor with other bounds or noise")
        _copy(memory.bandit, bandit, _CLOCK + (_SPELLS if bandit.policy == BEST else ()))
        for node, arm in zip(self._ids, self._arms, strict=True):
            budget = arm.credit
            if known := memory.arms.get(str(node)):
                _copy(known, arm, _LEARNED)
                budget = left(known, bandit.elapsed)
            set_left(arm, bandit.elapsed, budget)

    def _number(self, node: NodeId) -> int:
        try:
            return self._numbers[node]
        except (KeyError, TypeError):
            raise InputError(f"unknown node {node!r}: it is not among the budgets") from None

    def _by_node(
        self, name: str, given: float | Mapping[NodeId, float], rest: float, most: float = math.inf
    ) -> list[float]:
        if not isinstance(given, Mapping):
            return [_amount(name, given, most)] * len(self._ids)
        amounts = [rest] * len(self._ids)
        for node, amount in given.items():
            amounts[self._number(node)] = _amount(f"the {name} of node {node!r}", amount, most)
        return amounts


def _copy(source: object, target: object, fields: tuple[str, ...]) -> None:
    for name in fields:
        setattr(target, name, getattr(source, name))


def _amount(name: str, value: float, most: float = math.inf) -> float:
    try:
        if 0 <= value <= most:
            return float(value)
    except (TypeError, ValueError):
        pass
    kind = "a number" if most == math.inf else "a finite number"
    raise InputError(f"{name} must be {kind}, 0 or more, not {value!r}")


def _reward_range(bounds: tuple[float, float] | None, noise: float | None) -> tuple[float, float]:
    if noise is not None:
        if bounds is not None:
            raise InputError("give bounds or noise, not both: Gaussian rewards have no bounds")
        if _amount("noise", noise, LARGEST) == 0:
            raise InputError("noise must be above 0: it is the standard deviation of a reward")
        return -LARGEST, LARGEST
    try:
        low, high = (0, 1) if bounds is None else bounds
        if -LARGEST <= low < high <= LARGEST:
            return float(low), float(high)
    except (TypeError, ValueError):
        pass
    raise InputError(f"bounds must be two finite numbers, (low, high), not {bounds!r}")
