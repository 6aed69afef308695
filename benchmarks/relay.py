"""Radio energy on real meshes: relaying, calling each node, and gathering over a spanning tree.

Usage: python -m benchmarks.relay DATA_DIR
"""

import math
import sys
from dataclasses import replace
from itertools import islice
from pathlib import Path

import networkx as nx
import numpy as np
from msgspec import structs

from firmware_sim.bench import Bench
from firmware_sim.emulation import Emulation
from firmware_sim.simulation import Simulation, count_overruns, query_times, simulate
from planner.mesh import Mesh
from planner.network import Network
from planner.planning import plan
from planner.relay import install_cost
from runtime.draws import Draws
from runtime.plan import Plan
from runtime.priors import Normal
from runtime.spec import Budget, Node, Travel
from sensorplan.fleets import layout_for
from sensorplan.tables.links import read_links

QUERIES = 1000
READINGS_PER_NODE = 2


def network_on(links_file: Path, station: str) -> Network:
    """Every radio but the station's has a sensor, with a seeded prior."""
    links, rng = read_links(links_file)[0], np.random.default_rng(0)
    radios = sorted({radio for link in links for radio in link[:2]} - {station})
    nodes = tuple(
        Node(radio, Normal(rng.normal(24, 0.7), rng.uniform(0.6, 1.2), rng.uniform(1, 2)))
        for radio in radios
    )
    budget = Budget(sensing=float(READINGS_PER_NODE * len(nodes)))
    return Network("mesh", nodes, budget, travel=Travel("mesh", start_id=station), links=links)


def variant(network: Network, relay: bool, limit: float | None = None) -> Network:
    travel = structs.replace(network.travel, relay=relay)
    return replace(network, travel=travel, budget=structs.replace(network.budget, travel=limit))


def draws(made: Plan) -> Draws:
    return Draws([node.prior for node in made.nodes if node.prior], 1)


def metered(network: Network, made: Plan) -> Simulation:
    times_s, layout = islice(query_times(made), QUERIES), layout_for(network, network.travel.relay)
    return simulate(made, draws(made), times_s, layout=layout)


def frontier(network: Network, relay: bool) -> list[tuple[float, float]]:
    """Return metered (regret, radio energy) as the travel budget falls, printing each."""
    points, limit = [], None
    for share in (None, 0.7, 0.5, 0.35, 0.28, 0.22):
        chosen = variant(network, relay, limit and share and limit * share)
        made = plan(chosen)
        limit = limit or made.forecast.travel
        result = metered(chosen, made)
        points.append((made.forecast.regret or 0.0, result.travel))
        installing = f", installing {install_cost(made):.0f}" if relay else ""
        print(
            f"  {'relayed' if relay else 'called '} regret {points[-1][0]:.3f}"
            f" (metered {result.regret:.3f}), radio {result.travel:6.1f} ="
            f" {result.travel / made.forecast.travel:.3f} of forecast,"
            f" overruns {result.overruns}{installing}"
        )
    return points


def energy_at(points: list[tuple[float, float]], regret: float) -> float:
    """Interpolate the least energy that reaches a regret; NaN outside the range measured."""
    regrets, energies = np.array(sorted(points)).T
    least = np.minimum.accumulate(energies)
    return float(np.interp(regret, regrets, least, left=math.nan, right=math.nan))


def trees(network: Network) -> list[tuple[float, float]]:
    """Return the regret and packets of a maximum folded up a tree, for each size of shortlist.

    The nodes with the best priors share the readings equally and offer their posterior means. The
    tree is a Steiner tree that joins them to the station.
    """
    graph, station = Mesh(network).graph, str(network.travel.start_id)
    graph = graph.subgraph(nx.node_connected_component(graph, station))
    priors = [node.prior for node in network.nodes if isinstance(node.prior, Normal)]
    mean, sd, noise = np.array([(p.mean, p.sd, p.noise) for p in priors]).T
    rng, shape, weight = np.random.default_rng(0), (20_000, len(priors)), (noise / sd) ** 2
    truths, errors = rng.normal(mean, sd, shape), rng.normal(0, noise, shape)
    ranked = [k for k in np.argsort(-(mean + 2 * sd)) if network.nodes[k].id in graph]
    points = []
    for size in range(2, len(ranked) + 1):
        counts, readings = np.zeros(len(priors)), READINGS_PER_NODE * len(priors)
        counts[ranked[:size]] = readings // size + (np.arange(size) < readings % size)
        estimates = (weight * mean + counts * truths + np.sqrt(counts) * errors) / (weight + counts)
        named = truths[np.arange(len(truths)), estimates.argmax(axis=1)]
        ends = [station, *(network.nodes[k].id for k in ranked[:size])]
        packets = nx.approximation.steiner_tree(graph, ends).size(weight="weight")
        points.append((float((truths.max(axis=1) - named).mean()), packets))
    return points


def with_deaths(network: Network, limit: float | None) -> None:
    """Kill a tenth of the nodes one at a time, during the first half of 1,000 queries."""
    chosen = variant(network, True, limit)
    made, rng = plan(chosen), np.random.default_rng(0)
    bench = Bench(made, draws(made), Emulation(), layout=layout_for(chosen, True))
    victims = rng.choice([node.id for node in made.nodes], len(made.nodes) // 10 + 1, replace=False)
    deaths = dict(zip(rng.choice(500, len(victims), replace=False).tolist(), victims, strict=True))
    runs = []
    for number, at_s in enumerate(islice(query_times(made), 1000)):
        if number in deaths:
            bench.fleet.boards[deaths[number]].dead = True
        runs.append(bench.query(at_s))
    sensing, travel = np.array([(run.sensing, run.budgeted) for run in runs]).T
    measured = sum(any(v.count for v in run.outcome.answer.visits) for run in runs)
    print(
        f"  {len(victims)} dead ({len(set(victims) & set(made.order))} on the tour), travel budget"
        f" {limit and round(limit)}: overruns {count_overruns(made.budget, 0.0, sensing, travel)},"
        f" measured answers {measured} of 1000, regret {np.mean([r.regret for r in runs]):.3f},"
        f" radio {np.mean([r.travel for r in runs]):.1f}"
    )


def main(data: Path) -> None:
    sample = data / "mesh/sample.k7.gz"
    for links_file, station in (
        (sample, "32"),
        (sample, "26"),
        (data / "intel-lab/links.csv", "1"),
    ):
        network = network_on(links_file, station)
        print(f"{links_file.parent.name}/{links_file.name}, station {station}")
        called, relayed = frontier(network, False), frontier(network, True)
        for regret, energy in called:
            if not math.isnan(ours := energy_at(relayed, regret)):
                print(f"  at regret {regret:.3f} relaying takes {ours / energy:.2f} of calling")
        gathered = trees(network)
        for name, (regret, packets) in (("all nodes", gathered[-1]), ("best list", min(gathered))):
            ours = min((energy for ours, energy in relayed if ours <= regret), default=math.nan)
            print(
                f"  tree, {name}: regret {regret:.3f}, radio {packets:.1f} on a schedule and"
                f" {2 * packets:.1f} on request; relaying does as well on {ours:.1f}"
            )
        for limit in (None, relayed[1][1]):
            with_deaths(network, limit)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
