"""The yardstick for a simulation: read every node once, over a link that loses nothing."""

import math
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from firmware_sim.bench import regret_of
from firmware_sim.signals import Replay
from planner.network import Network
from runtime.draws import BLOCK, Block, Floats
from runtime.plan import Plan
from runtime.priors import Prior, States
from runtime.spec import Node
from sensorplan.signals import World

_NODES_AT_ONCE = 1000
_MOST_NODE_BLOCKS = 5000  # Bounds the time spent on drawing readings that only polling takes.


@dataclass(frozen=True)
class Polling:
    """`regret` is None under `collect`, and `spent` for a route that only the network can price."""

    regret: float | None
    spent: float | None


def poll_every_node(plan: Plan, world: World, seed: int, network: Network | None) -> Polling:
    costs = np.array([_first_cost(node) for node in plan.nodes])
    if isinstance(world.signals, Replay):
        regret, sensing = 0.0, float((~np.isnan(world.signals.values) @ costs).mean())
    else:
        regret, sensing = _regret(plan, len(world.times_s), seed), float(costs.sum())
    travel = _travel(plan, network)
    selects = plan.question.objective == "select"
    return Polling(regret if selects else None, None if travel is None else sensing + travel)


def _first_cost(node: Node) -> float:
    return node.steps()[0].due if isinstance(node.prior, States) else node.cost[0]


def _regret(plan: Plan, runs: int, seed: int) -> float:
    priors, question = [node.prior for node in plan.nodes if node.prior], plan.question
    regrets: list[float] = []
    for number in range(min(math.ceil(runs / BLOCK), max(1, _MOST_NODE_BLOCKS // len(priors)))):
        truths, estimates = [], []
        for start in range(0, len(priors), _NODES_AT_ONCE):
            some = priors[start : start + _NODES_AT_ONCE]
            block = Block(some, seed + start, number)
            truths.append(block.truths)
            estimates += [_estimate(p, block.readings(k, 1)[:, 0]) for k, p in enumerate(some)]
        chosen = np.argsort(-question.sign * np.array(estimates), axis=0)[: question.top].T
        for row, picks in zip(np.hstack(truths), chosen.tolist(), strict=True):
            regrets.append(regret_of(question, row, picks))
    return float(np.mean(regrets[:runs]))


def _estimate(prior: Prior, readings: Floats) -> Floats:
    if not isinstance(prior, States):
        return (prior.weight * prior.mean + readings) / (prior.weight + 1)
    rewards = {o.reading: prior.states[o.next].reward for o in prior.states[0].outcomes}
    return np.array([rewards.get(reading, prior.mean) for reading in readings.tolist()])


def _travel(plan: Plan, network: Network | None) -> float | None:
    if not plan.travel.is_route:
        return sum(node.wake for node in plan.nodes)
    if plan.travel.model in ("plane", "globe") and all(node.at for node in plan.nodes):
        network = Network(plan.name, plan.nodes, plan.budget, travel=plan.travel)
    if network is None:
        return None
    from planner.travel import travel_costs

    costs = travel_costs(replace(network, travel=structs.replace(network.travel, relay=False)))
    return costs.length(costs.best_tour(np.ones(len(network.nodes)), math.inf, seed=0))
