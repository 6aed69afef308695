"""The route and the nodes as GeoJSON (RFC 7946), for a GIS or a flight planner."""

import math
from typing import Any

from runtime.errors import InputError
from runtime.geometry import EARTH_RADIUS_M
from sensorplan.show.explanation import Explanation

Json = dict[str, Any]
Origin = tuple[float, float]


def parse_origin(text: str) -> Origin:
    try:
        latitude, longitude = map(float, text.split(","))
    except ValueError:
        latitude = longitude = math.nan
    if not (abs(latitude) < 90 and abs(longitude) <= 180):
        raise InputError(
            f"--origin {text}: give latitude and longitude in degrees, as in 48.85,2.35"
        )
    return latitude, longitude


def feature_collection(explanation: Explanation, origin: Origin | None) -> Json:
    """Positions in metres need the `origin` at which x and y are zero; x is east and y north."""
    plan, travel = explanation.plan, explanation.plan.travel
    if not any(node.at for node in plan.nodes):
        raise InputError("--geojson needs positions, and no node of this plan has `at`")
    if travel.geographic and origin:
        raise InputError("--origin has no meaning here: the positions are already in degrees")
    if not travel.geographic and origin is None:
        raise InputError(
            "GeoJSON is in degrees, and this plan's positions are in metres;"
            " say where x = y = 0 lies with --origin LAT,LON"
        )

    def point(at: tuple[float, ...] | None, **properties: object) -> Json:
        if at and len(at) == 3:
            properties["z"] = at[2]
        return _feature("Point", at and _degrees(at, origin), properties)

    features = []
    route = [travel.start, *(plan.nodes[node].at for node in plan.tour)]
    route += [travel.start] * travel.returns
    if travel.is_route and plan.tour and all(route):
        line = [_degrees(at, origin) for at in route if at]
        features.append(_feature("LineString", line, {"role": "route", "name": plan.name}))
    if travel.start:
        features.append(point(travel.start, role="start", name=travel.start_id or "start"))
    for stop in explanation.stops:
        facts = {"order": stop.rank, "chance": stop.chance, "rule": stop.rule}
        features.append(point(plan.nodes[stop.node].at, role="stop", name=stop.id, **facts))
    for index, reason in explanation.left_out.items():
        node = plan.nodes[index]
        features.append(point(node.at, role="left out", name=node.id, reason=reason))
    return {"type": "FeatureCollection", "features": features}


def _feature(kind: str, coordinates: object, properties: Json) -> Json:
    geometry = {"type": kind, "coordinates": coordinates} if coordinates else None
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def _degrees(at: tuple[float, ...], origin: Origin | None) -> list[float]:
    """Return longitude and latitude, in that order."""
    latitude, longitude = at[:2]
    if origin:
        east, north = (math.degrees(length / EARTH_RADIUS_M) for length in at[:2])
        latitude, longitude = (
            origin[0] + north,
            origin[1] + east / math.cos(math.radians(origin[0])),
        )
    if abs(latitude) > 90:
        raise InputError(f"the position {list(at)} lies beyond a pole; check it, and --origin")
    return [round((longitude + 180) % 360 - 180, 8), round(latitude, 8)]
