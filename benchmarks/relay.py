"""Radio energy on real meshes: relaying, calling each node, and gathering over a spanning tree.

Run `python -m benchmarks.relay DATA_DIR`.
"""

from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path

import networkx as nx
import numpy as np
from msgspec import structs

from benchmarks.pages import main, publish
from firmware_sim.bench import Bench
from firmware_sim.simulation import Simulation, count_overruns, query_times, simulate
from planner.mesh import Mesh
from planner.network import Network
from planner.planning import plan
from planner.relay import install_cost
from runtime.draws import BLOCK, Draws
from runtime.plan import Plan
from runtime.priors import Normal
from runtime.spec import Budget, Node, Travel
from sensorplan.fleets import layout_for
from sensorplan.tables.links import read_links

QUERIES = 16 * BLOCK
READINGS_PER_NODE = 2
SHARES = (0.8, 0.65, 0.55, 0.45, 0.35, 0.25, 0.15)  # Of what an unlimited plan spends on travel.
REGRETS = (0.18, 0.25, 0.35)
FAILURES, QUERIES_A_FAILURE = 20, 50
SITES = {
    "sample, edge (32)": ("mesh/sample.k7.gz", "32"),
    "sample, centre (26)": ("mesh/sample.k7.gz", "26"),
    "Intel lab (1)": ("intel-lab/links.csv", "1"),
}
WAYS = {"called": False, "relayed": True}
Points = list[tuple[float, float]]


@dataclass(frozen=True)
class Trial:
    network: Network
    plan: Plan
    result: Simulation


@cache
def network_at(data: Path, site: str) -> Network:
    """Every radio but the station's has a sensor, with a seeded prior."""
    links_file, station = SITES[site]
    links, rng = read_links(data / links_file)[0], np.random.default_rng(0)
    radios = sorted({radio for link in links for radio in link[:2]} - {station})
    nodes = tuple(
        Node(radio, Normal(rng.normal(24, 0.7), rng.uniform(0.6, 1.2), rng.uniform(1, 2)))
        for radio in radios
    )
    budget = Budget(sensing=float(READINGS_PER_NODE * len(nodes)))
    return Network("mesh", nodes, budget, travel=Travel("mesh", start_id=station), links=links)


def draws(network: Network) -> Draws:
    return Draws([node.prior for node in network.nodes if node.prior], 1)


@cache
def trial(data: Path, site: str, relay: bool, share: float | None) -> Trial:
    limit = share and share * trial(data, site, relay, None).plan.forecast.travel
    network = network_at(data, site)
    travel, budget = network.travel, structs.replace(network.budget, travel=limit)
    network = replace(network, travel=structs.replace(travel, relay=relay), budget=budget)
    made = plan(network)
    times_s = islice(query_times(made), QUERIES)
    result = simulate(made, draws(network), times_s, layout=layout_for(network, relay))
    return Trial(network, made, result)


def frontier(data: Path, site: str, relay: bool) -> list[Trial]:
    return [trial(data, site, relay, share) for share in (None, *SHARES)]


def energy_at(points: Points, regret: float) -> float | None:
    """Return the least energy that reaches a regret, by one setting or by alternating two."""
    mixes = (
        dear + (cheap - dear) * (regret - good) / (poor - good) if poor > regret else cheap
        for good, dear in points
        for poor, cheap in points
        if good <= regret
    )
    return min(mixes, default=None)


def trees(network: Network) -> Points:
    """Return the regret and packets of a maximum folded up a tree, for many shortlists.

    The listed nodes share the readings equally and offer their posterior means, over a Steiner
    tree that joins them to the station. Lists favour good priors, and nearness to varying degrees.
    """
    graph, station = Mesh(network).graph, str(network.travel.start_id)
    homes = nx.single_source_dijkstra_path_length(graph, station)
    graph, ids = graph.subgraph(homes).copy(), [node.id for node in network.nodes]
    priors = [node.prior for node in network.nodes if isinstance(node.prior, Normal)]
    mean, sd, noise = np.array([(p.mean, p.sd, p.noise) for p in priors]).T
    truths = np.vstack([draws(network).block(k).truths for k in range(QUERIES // BLOCK)])
    errors, weight = np.random.default_rng(0).normal(0, noise, truths.shape), (noise / sd) ** 2
    readings, points = READINGS_PER_NODE * len(ids), []
    for penalty in (0.0, 0.05, 0.1, 0.2, 0.4):
        merits = {
            k: mean[k] + 2 * sd[k] - penalty * homes[x] for k, x in enumerate(ids) if x in homes
        }
        ranked = sorted(merits, key=merits.__getitem__, reverse=True)
        for size in range(2, len(ranked) + 1):
            counts = np.zeros(len(ids))
            counts[ranked[:size]] = readings // size + (np.arange(size) < readings % size)
            totals = weight * mean + counts * truths + np.sqrt(counts) * errors
            named = truths[np.arange(QUERIES), (totals / (weight + counts)).argmax(axis=1)]
            tree = nx.approximation.steiner_tree(graph, [station, *(ids[k] for k in ranked[:size])])
            points.append((float((truths.max(axis=1) - named).mean()), tree.size(weight="weight")))
    return points


def energy(data: Path) -> None:
    rows = []
    for site in SITES:
        called, relayed = (
            [(each.result.regret, each.result.travel) for each in frontier(data, site, relay)]
            for relay in WAYS.values()
        )
        gathered = trees(network_at(data, site))
        for regret in sorted({*REGRETS, min(gathered)[0]}):
            calling, ours, tree = (energy_at(way, regret) for way in (called, relayed, gathered))
            figures = (ours, calling, tree and 2 * tree, tree)
            cells = [f"{figure:.1f}" if figure else "out of reach" for figure in figures]
            ratio = f"{ours / calling:.2f}" if ours and calling else ""
            rows.append((site, f"{regret:.3f}", *cells[:2], ratio, *cells[2:]))
    header = ("Relayed", "Called", "Relayed ÷ called", "Tree, on request", "Tree, on a schedule")
    publish("relay", "energy", ("Mesh and station", "Regret", *header), rows)


def installing(data: Path) -> None:
    rows = []
    for site in SITES:
        ours, calls = trial(data, site, True, SHARES[2]), frontier(data, site, False)
        points = [(each.result.regret, each.result.travel) for each in calls]
        calling = energy_at(points, max(ours.result.regret, min(points)[0])) or 0.0
        cost, metered = install_cost(ours.plan), ours.result.upkeep * QUERIES
        figures = (
            cost,
            metered,
            calling - ours.result.travel,
            cost / (calling - ours.result.travel),
        )
        rows.append((site, len(ours.plan.tour), *(f"{figure:,.0f}" for figure in figures)))
    header = ("Installing, forecast", "Metered, with audits", "Saved a query", "Queries to pay off")
    publish("relay", "installing", ("Mesh and station", "Stops", *header), rows)


def forecast(data: Path) -> None:
    rows = []
    for site in SITES:
        for way, relay in WAYS.items():
            trials = frontier(data, site, relay)
            gaps = [each.result.travel / each.plan.forecast.travel - 1 for each in trials]
            overruns = sum(each.result.overruns for each in trials)
            rows.append((site, way, f"{min(gaps):+.1%} to {max(gaps):+.1%}", overruns))
    header = ("Mesh and station", "Query", "Metered radio energy against the forecast", "Overruns")
    publish("relay", "forecast", header, rows)


def _amid_deaths(healthy: Trial) -> list[object]:
    network, made = healthy.network, healthy.plan
    rng, graph = np.random.default_rng(0), Mesh(network).graph
    ids, layout = [node.id for node in made.nodes], layout_for(network, network.travel.relay)
    runs, reachable = [], []
    for seed in range(FAILURES):
        bench = Bench(
            made, Draws([n.prior for n in made.nodes if n.prior], seed), None, seed, layout
        )
        times_s = query_times(made)
        bench.query(next(times_s))
        victims = rng.choice(ids, round(len(ids) / 10), replace=False).tolist()
        for victim in victims:
            bench.fleet.boards[victim].dead = True
        alive = nx.restricted_view(graph, victims, [])
        joined = nx.node_connected_component(alive, network.travel.start_id)
        runs += map(bench.query, islice(times_s, QUERIES_A_FAILURE))
        reachable += [not joined.isdisjoint(made.order)] * QUERIES_A_FAILURE
    sensing, travel, regret = np.array([(run.sensing, run.budgeted, run.regret) for run in runs]).T
    measured = sum(any(visit.count for visit in run.outcome.answer.visits) for run in runs)
    return [
        count_overruns(made.budget, made.overdraft, sensing, travel),
        f"{measured:,} of {sum(reachable):,}",
        f"{healthy.result.regret:.3f}",
        f"{regret.mean():.3f}",
        f"{np.mean([run.travel for run in runs]):.0f}",
    ]


def deaths(data: Path) -> None:
    rows = [
        (site, way, "tight" if share else "none", *_amid_deaths(trial(data, site, relay, share)))
        for site in SITES
        for way, relay, share in (
            ("relayed", True, None),
            ("relayed", True, SHARES[1]),
            ("called", False, SHARES[1]),
        )
    ]
    counts = ("Travel budget", "Overruns", "Measured answers")
    header = (*counts, "Regret, all alive", "A tenth dead", "Radio energy then")
    publish("relay", "deaths", ("Mesh and station", "Query", *header), rows)


if __name__ == "__main__":
    main(energy, installing, forecast, deaths)
