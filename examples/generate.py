"""Write the examples' made-up data. Run it as `python examples/generate.py`."""

import math
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

ROOT = Path(__file__).parents[1]
GREENHOUSE = """\
# Which bench of a greenhouse is hottest? The station calls each node by radio.
# The priors are made up, by examples/generate.py.
name: greenhouse
query: {find: highest, unit: degC}
schedule: {every: 15m}
budget: {total: 20}
travel: {model: star, start: [0, 7]}
defaults: {cost: 1, wake: 0.5, valid: [-20, 70]}
nodes:
"""


def greenhouse(random):
    """Four rows of benches, warmer toward the south glass and less certain near the vents."""
    lines = []
    for row, letter in enumerate("abcd"):
        for bench in range(1, 7):
            mean = 25.5 - 0.45 * row + random.gauss(0, 0.5)
            sd = random.uniform(1.2, 1.8) if bench in (2, 5) else random.uniform(0.5, 1.0)
            prior = f"{{kind: normal, mean: {mean:.1f}, sd: {sd:.1f}, noise: 0.9}}"
            lines.append(
                f"  - {{id: {letter}{bench}, at: [{5 * bench}, {4 * row + 1}], prior: {prior}}}\n"
            )
    return {"sensorplan/bundled/greenhouse.yaml": GREENHOUSE + "".join(lines)}


def drone(random):
    """Soil probes over a vineyard, drier up the slope to the north-east."""
    rows = ["id,lat,lon,mean,sd"]
    for probe in range(1, 31):
        north, east = random.random(), random.random()
        mean = 27 - 3 * north - 2 * east + random.gauss(0, 1)
        place = f"{44.9 + 0.006 * north:.5f},{-0.16 + 0.011 * east:.5f}"
        rows.append(f"p{probe:02},{place},{mean:.1f},{random.uniform(1.5, 3.5):.1f}")
    return {"examples/drone/nodes.csv": _lines(rows)}


def mesh(random):
    """Smoke sensors along a valley, each in radio range of its neighbours alone."""
    places = {"gateway": (0, 0)}
    nodes = ["id,x,y,a,b"]
    for index in range(18):
        name = f"s{index + 1:02}"
        x, y = (
            60 * (index // 2 + 1) + random.randint(-15, 15),
            random.randint(15, 45) * (-1) ** index,
        )
        places[name] = x, y
        nodes.append(f"{name},{x},{y},{random.uniform(0.4, 1.2):.1f},{random.randint(2, 5)}")
    links = ["from,to,delivery"]
    for source, here in places.items():
        for target, there in places.items():
            if 0 < (metres := math.dist(here, there)) < 115:
                delivery = 0.99 - 0.45 * (metres / 115) ** 3 - random.uniform(0, 0.05)
                links.append(f"{source},{target},{delivery:.2f}")
    return {"examples/mesh/nodes.csv": _lines(nodes), "examples/mesh/links.csv": _lines(links)}


def orchard(random, size=20, days=21):
    """Hourly temperatures. Cold air pools in hollows, most on still nights."""
    trees = [(random.random(), random.random(), random.random() ** 2) for _ in range(size)]
    rows = ["time," + ",".join(f"t{tree + 1:02}" for tree in range(len(trees)))]
    weather = stillness = east = north = 0.0
    own = [0.0] * len(trees)
    for hour in range(days * 24):
        weather, stillness, east, north = (
            0.97 * value + random.gauss(0, sd)
            for value, sd in ((weather, 0.5), (stillness, 0.15), (east, 0.35), (north, 0.35))
        )
        own = [0.9 * value + random.gauss(0, 0.15) for value in own]
        sun = math.sin(2 * math.pi * (hour - 9) / 24)
        pooling = max(0.0, 0.3 - sun) * max(0.0, 1 + stillness)
        cells = [
            f"{7 + weather + 5 * sun + east * x + north * y - pooling * hollow + drift:.1f}"
            for (x, y, hollow), drift in zip(trees, own, strict=True)
        ]
        cells = ["" if random.random() < 0.01 else cell for cell in cells]
        time = datetime(2025, 4, 1) + timedelta(hours=hour)
        rows.append(f"{time:%Y-%m-%d %H:%M},{','.join(cells)}")
    return {"examples/orchard/logs.csv": _lines(rows)}


def _lines(rows):
    return "\n".join(rows) + "\n"


def files():
    """Return each file's text by its path from the project's root."""
    return {k: v for make in (greenhouse, drone, mesh, orchard) for k, v in make(Random(1)).items()}


if __name__ == "__main__":
    for name, text in files().items():
        (ROOT / name).write_text(text, encoding="utf-8")
