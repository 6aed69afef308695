"""The routes of a query that is relayed through a mesh, and whether relaying pays."""

import math
from itertools import pairwise

from msgspec.structs import replace

from planner.network import Network
from runtime.errors import InputError
from runtime.keys import Keys
from runtime.node.token import frame_bytes
from runtime.plan import Plan
from runtime.priors import States
from runtime.relay.installer import AUDIT_EVERY
from runtime.relay.routes import MAX_STOPS, Routes
from runtime.relay.slices import PACKAGE_HEAD_BYTES, PIECE_BYTES, Walk, cut_slices

SMALL_FRAME_BYTES = 51


def refuse_relay(network: Network) -> None:
    """Raise InputError if the network asks for what a relayed query cannot do."""
    nodes, budget, question = network.nodes, network.budget, network.question
    reasons = {
        "`history`: only the station holds the belief": any(not node.prior for node in nodes),
        "`objective: collect`: only the best readings come home": question.objective == "collect",
        "a `states` prior: a node's slice holds bands, not tables": any(
            isinstance(node.prior, States) for node in nodes
        ),
        "`listen`: a node must be awake to forward": any(node.listen for node in nodes),
        "`budget.lifetime`: the station steers it visit by visit": budget.lifetime_s is not None,
        "`query.alarm` under `budget.average`: the station decides when to spend more": (
            question.alarm is not None and budget.average is not None
        ),
    }
    for reason, applies in reasons.items():
        if applies:
            raise InputError(f"travel.relay cannot be used with {reason}. Leave out `relay`.")


def with_routes(plan: Plan, network: Network) -> Plan:
    """Add the hops between the plan's stops, and say what installing them costs."""
    if len(plan.tour) > MAX_STOPS:
        raise InputError(
            f"a relayed query can make {MAX_STOPS} stops, and this budget asks for"
            f" {len(plan.tour)}. Lower budget.travel, or leave out `relay`."
        )
    plan = replace(plan, routes=_routes(plan, network))
    notes = plan.forecast.notes + _notes(plan) if plan.tour else plan.forecast.notes
    return replace(plan, forecast=replace(plan.forecast, notes=notes))


def install_cost(plan: Plan) -> float:
    """Return the expected energy of a greeting, an audit and the slice's pieces for each radio."""
    walk = Walk(plan)
    sizes = [PACKAGE_HEAD_BYTES + len(each) for each in cut_slices(walk, Keys(bytes(32)), 0.1)]
    trips = [2 + math.ceil(size / PIECE_BYTES) for size in sizes]
    return sum(2 * home * count for home, count in zip(walk.homes, trips, strict=True))


def _routes(plan: Plan, network: Network) -> Routes:
    import networkx as nx

    from planner.mesh import Mesh

    graph, radios = Mesh(network).graph, {name: stop for stop, name in enumerate(plan.order)}
    station, legs = str(network.travel.start_id), []
    for here, there in pairwise(plan.order):
        path = nx.dijkstra_path(graph, here, there)
        hops = () if station in path[1:-1] else pairwise(path)
        legs.append(
            tuple((radios.setdefault(b, len(radios)), graph[a][b]["weight"]) for a, b in hops)
        )
    homes = nx.single_source_dijkstra_path_length(graph, station)
    return Routes(tuple(radios), tuple(float(homes[radio]) for radio in radios), tuple(legs))


def _notes(plan: Plan) -> tuple[str, ...]:
    walk, forecast, installing = Walk(plan), plan.forecast, install_cost(plan)
    calling = sum(
        2 * home * chance for home, chance in zip(walk.homes, forecast.visits, strict=False)
    )
    relaying = forecast.travel + 2 * sum(walk.homes) / AUDIT_EVERY
    notes = [f"Installing the relay on {len(walk.homes)} radios costs about {installing:,.0f}."]
    if calling > relaying:
        notes.append(
            f"Calling these nodes from the station would cost {calling:.3g} a query, and relaying"
            f" {relaying:.3g} with its audits, so it has paid off after"
            f" {math.ceil(installing / (calling - relaying)):,} queries."
        )
    else:
        notes.append(
            f"Relaying is not worth it: it costs {relaying:.3g} a query with its audits, and"
            f" calling these nodes from the station {calling:.3g}. Leave out `relay`."
        )
    if (size := frame_bytes(plan.question.top)) > SMALL_FRAME_BYTES:
        notes.append(
            f"With top {plan.question.top}, a relayed frame takes {size} bytes, which is more than"
            f" the {SMALL_FRAME_BYTES} that the smallest radios carry."
        )
    ids = {node.id for node in plan.nodes}
    if others := [radio for radio in walk.routes.radios if radio not in ids]:
        notes.append(f"These radios only forward, and need the firmware too: {', '.join(others)}.")
    return tuple(notes)
