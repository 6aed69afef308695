"""Brute force on tiny networks, sharing no code with the planner."""

import math
import random
from functools import cache
from itertools import pairwise, permutations
from statistics import fmean

from planner.network import Network
from runtime.accounts import Accounts
from runtime.priors import Beta, Dirichlet, Discrete, Normal, Outcome, State, States
from runtime.spec import Budget, Node, Question, Travel
from runtime.station import Station

SLACK = 1e-9


def reward(node, seen):
    """Return the posterior mean after the readings `seen`."""
    prior = node.prior
    if isinstance(prior, Beta):
        return (prior.a + sum(seen)) / (prior.a + prior.b + len(seen))
    if isinstance(prior, Dirichlet):
        total = sum(v * c for v, c in zip(prior.values, prior.counts, strict=True))
        return (total + sum(seen)) / (sum(prior.counts) + len(seen))
    if isinstance(prior, Discrete):
        return seen[0] if seen else sum(v * p for v, p in outcomes(node, ()))
    return state_after(prior, seen).reward


def state_after(prior, seen):
    state = prior.states[0]
    for reading in seen:
        state = prior.states[next(o.next for o in state.outcomes if o.reading == reading)]
    return state


def outcomes(node, seen):
    """Return each next reading with its chance."""
    prior = node.prior
    if len(seen) >= node.max_readings:
        return []
    if isinstance(prior, Beta):
        return [(1.0, reward(node, seen)), (0.0, 1 - reward(node, seen))]
    if isinstance(prior, Dirichlet):
        weight, pairs = sum(prior.counts) + len(seen), zip(prior.values, prior.counts, strict=True)
        return [(value, (count + seen.count(value)) / weight) for value, count in pairs]
    if isinstance(prior, Discrete):
        return (
            [(seen[0], 1.0)] if seen else list(zip(prior.values, prior.probabilities, strict=True))
        )
    return [(o.reading, o.probability) for o in state_after(prior, seen).outcomes]


def cost(node, seen):
    if isinstance(node.prior, States) and state_after(node.prior, seen).cost is not None:
        return state_after(node.prior, seen).cost
    return node.cost[min(len(seen), len(node.cost) - 1)]


def after(node, seen, reading):
    return (*seen, reading) if isinstance(node.prior, States) else tuple(sorted((*seen, reading)))


def distance(network, here, there):
    """`None` is the start. On a star, going to a node costs its wake."""
    travel = network.travel
    if here == there or travel.model == "none":
        return 0.0
    if travel.model == "star":
        return 0.0 if there is None else network.nodes[there].wake
    if there is None and not travel.returns:
        return 0.0
    return math.dist(*(travel.start if i is None else network.nodes[i].at for i in (here, there)))


def within(network, sensing, travel):
    budget = network.budget
    spent = [(sensing, budget.sensing), (travel, budget.travel), (sensing + travel, budget.total)]
    return all(limit is None or x <= limit + SLACK for x, limit in spent)


def top_mean(network, values):
    question = network.question
    return sum(sorted(question.sign * v for v in values)[-question.top :]) / question.top


def adaptive_optimum(network, visited_only=False):
    """Return the best score of any policy, revisits allowed. The paper names only visited nodes."""
    nodes, collects = network.nodes, network.question.objective == "collect"

    @cache
    def value(beliefs, visited, here, sensing, travel):
        named = [
            reward(nodes[i], beliefs[i]) for i in (visited if visited_only else range(len(nodes)))
        ]
        best = 0.0 if collects or not named else top_mean(network, named)
        for i, node in enumerate(nodes):
            moved = round(travel + distance(network, here, i), 9)
            home = distance(network, i, None)
            marked = visited | {i} if visited_only else visited
            if marked != visited and within(network, sensing, moved + home):
                best = max(best, value(beliefs, marked, i, sensing, moved))
            paid = round(sensing + cost(node, beliefs[i]), 9)
            if outcomes(node, beliefs[i]) and within(network, paid, moved + home):
                ahead = 0.0
                for x, chance in outcomes(node, beliefs[i]):
                    known = (*beliefs[:i], after(node, beliefs[i], x), *beliefs[i + 1 :])
                    ahead += chance * (x * collects + value(known, marked, i, paid, moved))
                best = max(best, ahead)
        return best

    return value(((),) * len(nodes), frozenset(), None, 0.0, 0.0)


def fixed_order_optimum(network, whole=False):
    """Return the best score of any policy that keeps to one order, skipping as it likes.

    With `whole`, the order must be a tour that the budget could travel from end to end.
    """
    nodes, collects = network.nodes, network.question.objective == "collect"
    sign = network.question.sign

    @cache
    def value(rest, seen, best, here, sensing, travel):
        if not rest:
            return 0.0 if collects else best
        i, node = rest[0], nodes[rest[0]]
        leader = best if collects else max(best, sign * reward(node, seen))
        stop = value(rest[1:], (), leader, here, sensing, travel)
        moved, paid = travel + distance(network, here, i), sensing + cost(node, seen)
        if not outcomes(node, seen) or not within(
            network, paid, moved + distance(network, i, None)
        ):
            return stop
        ahead = sum(
            chance * (x * collects + value(rest, after(node, seen, x), best, i, paid, moved))
            for x, chance in outcomes(node, seen)
        )
        return max(stop, ahead)

    def score(order):
        unread = [sign * reward(node, ()) for i, node in enumerate(nodes) if i not in order]
        return value(order, (), max(unread, default=-math.inf), None, 0.0, 0.0)

    return max(map(score, tours(network) if whole else permutations(range(len(nodes)))))


def tours(network):
    """Yield each order of some nodes that the travel budget allows."""
    nodes = range(len(network.nodes))
    for tour in (tour for size in range(len(nodes) + 1) for tour in permutations(nodes, size)):
        if within(
            network, 0, sum(distance(network, a, b) for a, b in pairwise([None, *tour, None]))
        ):
            yield tour


class Fork(Exception):
    """A query wants a reading that its script does not hold."""


def paths(plan):
    """Yield the chance, answer and (node, reading) list of every way that a query can go."""
    nodes, station, pending = {node.id: node for node in plan.nodes}, Station(plan), [(1.0, [])]
    while pending:
        chance, script = pending.pop()
        ahead, station.accounts = iter(script), Accounts()

        def read(name, ahead=ahead):
            for _, reading in ahead:
                return reading
            raise Fork(name)

        try:
            yield chance, station.query(read), script
        except Fork as fork:
            name = fork.args[0]
            for x, odds in outcomes(nodes[name], readings_of(script, name)):
                pending += [(chance * odds, [*script, (name, x)])] * (odds > 0)


def readings_of(script, name):
    return tuple(x for node, x in script if node == name)


def spending(network, script):
    """Return a path's sensing and travel, worked out afresh."""
    index = {node.id: i for i, node in enumerate(network.nodes)}
    sensing = sum(
        cost(network.nodes[index[name]], readings_of(script[:k], name))
        for k, (name, _) in enumerate(script)
    )
    places = [None, *(index[name] for name, _ in script), None]
    return sensing, sum(distance(network, a, b) for a, b in pairwise(places))


def enumerated(plan):
    """Return a plan's exact expected objective, sensing and travel."""
    nodes, totals = {node.id: node for node in plan.nodes}, [0.0, 0.0, 0.0]
    for chance, answer, script in paths(plan):
        found = sum(reward(nodes[name], readings_of(script, name)) for name in answer.chosen)
        if plan.question.objective == "collect":
            found = sum(x for _, x in script) * plan.question.top
        for k, x in enumerate(
            [found / plan.question.top, answer.spent.sensing, answer.spent.travel]
        ):
            totals[k] += chance * x
    return totals


def sensor(prior, rng):
    """Draw a true value, and return it with a function that reads it."""
    if isinstance(prior, Normal):
        truth = rng.gauss(prior.mean, prior.sd)
        return truth, lambda: rng.gauss(truth, prior.noise)
    if isinstance(prior, Discrete):
        (truth,) = rng.choices(prior.values, prior.probabilities)
        return truth, lambda: truth
    if isinstance(prior, Beta):
        prior = Dirichlet((1.0, 0.0), (prior.a, prior.b))
    odds = [rng.gammavariate(count, 1) for count in prior.counts]
    return fmean(prior.values, odds), lambda: rng.choices(prior.values, odds)[0]


def random_prior(rng, kinds):
    kind = rng.choice(kinds)
    if kind == "beta":
        return Beta(round(rng.uniform(0.3, 3), 2), round(rng.uniform(0.3, 3), 2))
    if kind == "dirichlet":
        values = tuple(sorted(x / 20 for x in rng.sample(range(21), 3)))
        return Dirichlet(values, tuple(round(rng.uniform(0.3, 2), 2) for _ in values))
    if kind == "discrete":
        chance = round(rng.uniform(0.1, 0.9), 2)
        return Discrete((rng.randrange(10) / 20, rng.randrange(10, 21) / 20), (1 - chance, chance))
    if kind == "rare":
        chance = round(rng.uniform(0.01, 0.06), 3)
        return Discrete((0.0, round(rng.uniform(0.9, 1.1) / chance, 2)), (1 - chance, chance))
    return screened_prior(rng)


def screened_prior(rng):
    """A cheap test says "maybe" or "no", and a dearer one settles a "maybe"."""
    maybe, sure, high, low = (round(rng.uniform(0.1, 0.9), 2) for _ in range(4))
    high, low = 1 + high, low / 4
    hope = sure * high + (1 - sure) * low
    return States(
        (
            State("root", maybe * hope + (1 - maybe) * low, _either(1, maybe)),
            State("maybe", hope, _either(2, sure), cost=2.0),
            State("high", high),
            State("low", low),
        )
    )


def _either(state, chance):
    return Outcome(1.0, state, chance), Outcome(0.0, 3, 1 - chance)


def random_network(seed, kinds=("beta", "dirichlet", "discrete", "states"), size=4, **question):
    """Return a small network, under a travel model and budgets that the seed also picks."""
    rng = random.Random(seed)
    model = rng.choice(["none", "star", "plane", "plane"])
    costs = rng.choice([[(1.0,)], [(1.0,), (2.0,)], [(1.0,), (2.0, 1.0), (1.5, 0.5)]])
    nodes = tuple(
        Node(
            f"n{k}",
            random_prior(rng, kinds),
            at=(rng.randrange(10) / 4, rng.randrange(10) / 4) if model == "plane" else None,
            cost=rng.choice(costs),
            wake=rng.choice([0.5, 1.0]) if model == "star" else 0.0,
            max_readings=rng.choice([3, 1000]),
        )
        for k in range(size)
    )
    sensing, reach = float(rng.randint(2, 5)), round(rng.uniform(1.5, 5), 2)
    budget = Budget(sensing=sensing, travel=None if model == "none" else reach)
    if model != "none" and rng.random() < 0.3:
        budget = Budget(total=sensing + (reach / 2 if model == "plane" else 1.0))
    travel = Travel(model)
    if model == "plane":
        travel = Travel(model, start=(1.0, 1.0), returns=rng.random() < 0.4)
    return Network("tiny", nodes, budget, Question(**question), travel)
