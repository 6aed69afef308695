"""Seeded networks with stated priors, of any size, prior kind and travel model."""

import math
import random
from pathlib import Path
from typing import Any

import yaml

KINDS = ("normal", "beta", "dirichlet", "discrete", "states")
MODELS = ("none", "star", "plane", "globe", "matrix", "mesh")
SIDE_M = 1000


def write_network(
    folder: Path,
    size: int,
    kind: str = "normal",
    model: str = "plane",
    seed: int = 0,
    query: dict[str, Any] | None = None,
    budget: dict[str, float] | None = None,
) -> Path:
    """Write a network.yaml, and the files it needs. The default budget buys 80 readings."""
    rng = random.Random(seed)
    places = {f"n{k:05}": (rng.randrange(SIDE_M), rng.randrange(SIDE_M)) for k in range(size)}
    nodes: list[dict[str, Any]] = [{"id": name, "prior": _prior(kind, rng)} for name in places]
    travel: dict[str, Any] = {"model": model}
    reach = {"star": 15.0, "mesh": 25 * math.sqrt(size)}.get(model, 3.0 * SIDE_M)
    first = next(iter(places))
    for node, (x, y) in zip(nodes, places.values(), strict=True):
        if model == "star":
            node["wake"] = rng.choice([0.4, 0.5, 0.8])
        elif model in ("plane", "globe"):
            node["at"] = (
                [x, y] if model == "plane" else [round(48 + y / 111e3, 6), round(x / 74e3, 6)]
            )
    if model in ("plane", "globe", "matrix", "mesh"):
        travel["start"] = first
    if model == "matrix":
        rows = (
            [a, *(f"{math.dist(p, q):.0f}" for q in places.values())] for a, p in places.items()
        )
        _write_rows(folder / "matrix.csv", [["id", *places], *rows])
        travel["matrix"] = "matrix.csv"
    if model == "mesh":
        _write_rows(
            folder / "links.csv", [["from", "to", "delivery"], *_grid_links(list(places), rng)]
        )
        travel["links"] = "links.csv"
    limits = {"sensing": 80.0} | ({} if model == "none" else {"travel": round(reach)})
    spec = {"query": query or {}, "budget": budget or limits, "travel": travel, "nodes": nodes}
    path = folder / "network.yaml"
    path.write_text(
        yaml.dump(spec, Dumper=yaml.CSafeDumper, default_flow_style=None, sort_keys=False)
    )
    return path


def _prior(kind: str, rng: random.Random) -> dict[str, Any]:
    def uniform(low: float, high: float) -> float:
        return round(rng.uniform(low, high), 2)

    if kind == "normal":
        mean = round(rng.gauss(12, 0.7), 2)
        return {"kind": kind, "mean": mean, "sd": uniform(0.5, 1.5), "noise": uniform(0.7, 2)}
    if kind == "beta":
        return {"kind": kind, "a": uniform(0.5, 3), "b": uniform(1, 6)}
    if kind == "dirichlet":
        return {"kind": kind, "values": [0, 1, 2, 5], "counts": [uniform(0.3, 2) for _ in range(4)]}
    chance, low, high = uniform(0.02, 0.3), uniform(0, 1), uniform(2, 6)
    if kind == "discrete":
        return {
            "kind": kind,
            "values": [low, high],
            "probabilities": [round(1 - chance, 2), chance],
        }

    def test(yes: str, odds: float) -> list[dict[str, Any]]:
        return [
            {"reading": 1, "next": yes, "probability": odds},
            {"reading": 0, "next": "low", "probability": round(1 - odds, 2)},
        ]

    maybe = (low + high) / 2
    states = {
        "root": {"reward": chance * maybe + (1 - chance) * low, "outcomes": test("maybe", chance)},
        "maybe": {"reward": maybe, "cost": 3, "outcomes": test("high", 0.5)},
        "high": {"reward": high},
        "low": {"reward": low},
    }
    return {"kind": kind, "states": states}


def _grid_links(names: list[str], rng: random.Random) -> list[list[str]]:
    side = math.isqrt(len(names))
    pairs = [(k, k + 1) for k in range(len(names) - 1) if (k + 1) % side]
    pairs += [(k, k + side) for k in range(len(names) - side)]
    both = [pair for a, b in pairs for pair in ((a, b), (b, a))]
    return [[names[a], names[b], f"{rng.uniform(0.7, 1):.2f}"] for a, b in both]


def _write_rows(path: Path, rows: list[list[str]]) -> None:
    path.write_text("".join(",".join(row) + "\n" for row in rows))
