"""The `travel` section, with the positions, links or costs that its model needs."""

from collections.abc import Collection
from typing import NamedTuple

from planner.network import CostMatrix, Link
from runtime.spec import Node, Travel
from sensorplan.network.document import Document
from sensorplan.network.models import NetworkFile
from sensorplan.network.paths import beside
from sensorplan.network.roster import Roster
from sensorplan.problems import Problems, listed, quoted, suggestion


class Ways(NamedTuple):
    travel: Travel
    links: tuple[Link, ...] = ()
    matrix: CostMatrix | None = None
    notes: tuple[str, ...] = ()


def build_travel(
    file: NetworkFile, document: Document, roster: Roster, nodes: tuple[Node, ...]
) -> Ways:
    section = file.travel
    start = section.start
    here = document.place("travel", "start")
    links: tuple[Link, ...] = ()
    notes: tuple[str, ...] = ()
    matrix = None
    places: Collection[str] = [node.id for node in nodes]
    known = {*places, start} if isinstance(start, str) else set(places)
    if section.model in ("plane", "globe"):
        _check_positions(nodes, roster, section.model)
        if section.model == "plane" and _look_like_degrees(nodes):
            notes = ("all nodes lie within a metre; if `at` is in degrees, use travel.model globe",)
    elif section.model == "mesh":
        from sensorplan.tables.links import read_links

        links, notes = read_links(beside(document, section.links or file.links, "links"), known)
        places = dict.fromkeys(end for link in links for end in link[:2])
        if not any(node.id in places for node in nodes):
            cause = f"the links join {listed(places, 4)}, none of which is a node's id"
            raise document.place("travel", "links").error(cause)
    elif section.model == "matrix":
        from sensorplan.tables.matrix import read_matrix

        matrix = read_matrix(beside(document, section.matrix or file.matrix, "matrix"), known)
        places = dict.fromkeys(matrix.ids)
        if absent := [node.id for node in nodes if node.id not in places]:
            cause = f"the matrix has no row for {listed(absent)}{suggestion(absent[0], places)}"
            raise document.place("travel", "matrix").error(cause)

    start_id, position = (start, None) if isinstance(start, str) else (None, start)
    if start_id is not None:
        if start_id not in places:
            where = {"mesh": "in the links", "matrix": "in the matrix"}.get(section.model, "a node")
            cause = f"travel.start is {quoted(start_id)}, which is not {where}"
            raise here.error(cause + suggestion(start_id, places))
        position = next((node.at for node in nodes if node.id == start_id), None)
    elif section.model in ("mesh", "matrix"):
        start_id = next((n.id for n in nodes if n.at == position and n.id in places), None)
        if start_id is None:
            raise here.error(f"on a {section.model}, travel.start should be an id, not a position")
    elif section.model in ("plane", "globe") and (
        fault := _position_fault(position, len(nodes[0].at or ()), section.model)
    ):
        raise here.error(f"travel.start {fault}")
    keys = section.model_dump(include={"model", "returns", "per_metre", "per_packet", "relay"})
    keys["geographic"] = section.model == "globe" or roster.geographic
    return Ways(Travel(start=position, start_id=start_id, **keys), links, matrix, notes)


def _check_positions(nodes: tuple[Node, ...], roster: Roster, model: str) -> None:
    problems = Problems()
    size = next((len(node.at) for node in nodes if node.at), 2)
    for index, node in enumerate(nodes):
        if fault := _position_fault(node.at, size, model):
            problems.add(roster.place(index, "at"), f"node {quoted(node.id)} {fault}")
    problems.settle()


def _look_like_degrees(nodes: tuple[Node, ...]) -> bool:
    axes: list[tuple[float, ...]] = list(zip(*(n.at for n in nodes if n.at), strict=True))
    return 0 < max(max(axis) - min(axis) for axis in axes) < 1 and 5 < abs(axes[0][0]) <= 180


def _position_fault(at: tuple[float, ...] | None, size: int, model: str) -> str | None:
    if at is None:
        return f"has no position, which travel on a {model} needs; give it `at` under `nodes`"
    if model == "globe" and (len(at) != 2 or abs(at[0]) > 90 or not -180 <= at[1] <= 360):
        return f"is at {list(at)}, but a position on the globe is [latitude, longitude] in degrees"
    if len(at) != size:
        return f"has {len(at)} coordinates, but the first node has {size}"
    return None
