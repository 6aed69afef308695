"""The map: nodes where they stand, the links in use, and the route."""

import math
from itertools import pairwise

import numpy as np

from runtime.geometry import EARTH_RADIUS_M
from runtime.plan import Plan
from sensorplan.show.explanation import Explanation
from sensorplan.show.markup import Element, label, line, shortened, svg, tag

WIDTH, MARGIN, TALLEST = 640.0, 36.0, 460.0
_MOST_LABELS = 60
_MOST_SPOKES = 200
_MOST_RINGS = 500
# The station's key among the radios' ids, none of which is empty.
_STATION = ""
Point = tuple[float, float]


def site_map(explanation: Explanation) -> tuple[Element, str]:
    """Return the map and its caption."""
    plan, travel = explanation.plan, explanation.plan.travel
    start = travel.start_id or _STATION
    places, to_scale = _places(plan, start)
    at, height, per_unit = _fitted_to_page(places)
    radius = max(4.0 if len(plan.tour) < 500 else 2.0, min(10.0, 95 / math.sqrt(len(plan.nodes))))

    marks = [line(*at[a], *at[b], "link") for a, b in _hops(plan)]
    crowded = len(plan.nodes) > _MOST_RINGS
    for index, reason in explanation.left_out.items():
        name, style = plan.nodes[index].id, "off crowded" if crowded else "off"
        marks.append(_dot(at[name], 1.6 if crowded else 0.55 * radius, style, f"{name}: {reason}"))
    if travel.is_route:
        stops = [start, *plan.order, *[start] * travel.returns]
        marks += [mark for a, b in pairwise(stops) for mark in _arrow(at[a], at[b])]
    elif travel.model == "star" and start in at:
        marks += [line(*at[start], *at[name], "link") for name in plan.order[:_MOST_SPOKES]]
    named = {start, *(node.id for node in plan.nodes)}
    for name in sorted(at.keys() - named):
        marks.append(_dot(at[name], 3.0, "forwarder", f"{name}: only forwards"))
    if start in at:
        (x, y), side = at[start], max(radius, 6.0) + 3
        box = {"x": x - side, "y": y - side, "width": 2 * side, "height": 2 * side}
        marks.append(tag("rect", tag("title", f"Start {start}".strip()), rx=3, cls="start", **box))
    for stop in explanation.stops:
        (x, y), often = at[stop.id], stop.chance >= 0.5
        dot = [_dot((x, y), radius, "on" if often else "seldom", f"{stop.rank}. {stop.id}")]
        if radius >= 8:
            dot.append(label(x, y + 4, str(stop.rank), cls="rank" if often else "rank ink"))
        marks.append(tag("a", *dot, href=f"#stop-{stop.rank}"))
    if len(plan.nodes) <= _MOST_LABELS:
        marks += _names(
            [*plan.order, *(plan.nodes[i].id for i in explanation.left_out)], at, radius
        )
    if to_scale and per_unit:
        marks += _scale_bar(per_unit, height)
    return svg(WIDTH, height, "Map of the nodes", *marks, cls="map"), _caption(
        plan, start in at, to_scale
    )


def _caption(plan: Plan, has_start: bool, to_scale: bool) -> str:
    parts = ["Solid stops are visited by most queries, and pale ones by fewer."] * bool(plan.tour)
    if len(plan.tour) < len(plan.nodes):
        small = "Grey dots" if len(plan.nodes) > _MOST_RINGS else "Rings"
        parts.append(f"{small} are nodes left out.")
    if has_start:
        parts.append(f"The square is the {'start' if plan.travel.is_route else 'station'}.")
    if _hops(plan):
        parts.append("Grey lines are the links in use.")
    if not to_scale:
        parts.append("The nodes have no positions, so the layout is schematic.")
    return " ".join(parts)


def _places(plan: Plan, start: str) -> tuple[dict[str, Point], bool]:
    """Return where to draw each node and radio, and whether that is in metres."""
    given = {node.id: node.at[:2] for node in plan.nodes if node.at}
    if len(given) < len(plan.nodes):
        return _schematic(plan, start), False
    if plan.travel.start:
        given.setdefault(start, plan.travel.start[:2])
    xy = np.array(list(given.values()))
    if plan.travel.geographic:
        east = (xy[:, 1] - xy[0, 1] + 180) % 360 - 180
        shrink = math.cos(math.radians(xy[:, 0].mean()))
        xy = EARTH_RADIUS_M * np.radians(np.column_stack([east * shrink, xy[:, 0]]))
    places = {name: (x, y) for name, (x, y) in zip(given, xy.tolist(), strict=True)}
    # A radio with no position of its own goes among its neighbours, or else beside the site.
    hops = [*_hops(plan), *((b, a) for a, b in _hops(plan))]
    while near := [(a, places[b]) for a, b in hops if a not in places and b in places]:
        name = near[0][0]
        among = np.mean([point for a, point in near if a == name], axis=0)
        x, y = among + 0.2 * (among - xy.mean(axis=0))
        places[name] = float(x), float(y)
    if plan.travel.start_id:
        places.setdefault(start, (xy[:, 0].min() - 0.1 * np.ptp(xy[:, 0]), xy[:, 1].mean()))
    return places, True


def _schematic(plan: Plan, start: str) -> dict[str, Point]:
    """Lay a mesh out by its hops, and anything else on a spiral in the order of visit."""
    has_start = plan.travel.model != "none"
    names = [*[start] * has_start, *plan.order, *(node.id for node in plan.nodes)]
    names = list(dict.fromkeys([*names, *(end for hop in _hops(plan) for end in hop)]))
    if _hops(plan):
        import networkx as nx

        graph: nx.Graph[str] = nx.Graph(_hops(plan))
        layers = [*nx.bfs_layers(graph, start), [name for name in names if name not in graph]]
        return {
            name: (depth + 0.0, 0.6 * (row - len(layer) / 2))
            for depth, layer in enumerate(layers)
            for row, name in enumerate(layer)
        }
    has_hub = has_start and not plan.travel.is_route
    ring = len(names) - has_hub
    places = {}
    for at, name in enumerate(names):
        turn = at / ring if ring <= 30 else math.sqrt(at / math.pi)
        reach = (at >= has_hub) if ring <= 30 else turn
        places[name] = 1.5 * reach * math.sin(math.tau * turn), reach * math.cos(math.tau * turn)
    return places


def _fitted_to_page(places: dict[str, Point]) -> tuple[dict[str, Point], float, float]:
    """Return the places on the page, its height, and its units per unit of the site."""
    xy = np.array(list(places.values()))
    wide, tall = np.ptp(xy, axis=0).tolist()
    extent = max(wide / (WIDTH - 2 * MARGIN), tall / (TALLEST - 2 * MARGIN))
    per_unit = 1 / extent if extent else 0.0
    height = tall * per_unit + 2 * MARGIN + 14
    centre = (xy.min(axis=0) + xy.max(axis=0)) / 2
    page = (xy - centre) * [per_unit, -per_unit] + [WIDTH / 2, height / 2 - 14]
    return (
        {name: (x, y) for name, (x, y) in zip(places, page.tolist(), strict=True)},
        height,
        per_unit,
    )


def _names(names: list[str], at: dict[str, Point], radius: float) -> list[Element]:
    """Label each node below or above, unless that would cover a node or an earlier label."""
    taken = [(*at[name], radius) for name in names]
    marks = []
    for name in names:
        (x, y), text = at[name], shortened(name, 14)
        half = 4.0 * len(text)
        for middle in (y + radius + 8, y - radius - 8):
            if all(
                abs(x - u) > half + w or abs(middle - v) > 14
                for u, v, w in taken
                if (u, v) != (x, y)
            ):
                taken.append((x, middle, half))
                marks.append(label(x, middle + 4, text, cls="name"))
                break
    return marks


def _dot(at: Point, radius: float, cls: str, title: str) -> Element:
    return tag("circle", tag("title", title), cx=at[0], cy=at[1], r=radius, cls=cls)


def _arrow(start: Point, end: Point) -> list[Element]:
    marks = [line(*start, *end, "route")]
    if math.dist(start, end) > 36:
        angle = math.degrees(math.atan2(end[1] - start[1], end[0] - start[0]))
        place = f"translate({(start[0] + end[0]) / 2:.1f} {(start[1] + end[1]) / 2:.1f})"
        marks.append(
            tag("path", d="M-5-5 6 0-5 5z", transform=f"{place} rotate({angle:.0f})", cls="head")
        )
    return marks


def _scale_bar(per_metre: float, height: float) -> list[Element]:
    power = 10.0 ** math.floor(math.log10(140 / per_metre))
    length = max(step * power for step in (1, 2, 5) if step * power * per_metre <= 140.001)
    text = f"{length / 1000:g} km" if length >= 1000 else f"{length:g} m"
    end = 12 + length * per_metre
    return [
        line(12.0, height - 12, end, height - 12, "bar"),
        label(end + 6, height - 8, text, "start"),
    ]


def _hops(plan: Plan) -> tuple[tuple[str, str], ...]:
    return getattr(plan, "hops", ())
