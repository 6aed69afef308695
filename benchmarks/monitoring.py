"""The monitor's regret, its tail and its speed. `python -m benchmarks.monitoring DATA_DIR`"""

import random
import time
from collections import deque
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from statistics import geometric_mean, mean

import numpy as np

from benchmarks.pages import main, publish
from planner.bandits.experiment import ANYTIME, measure
from planner.bandits.setting import TABLE_1, TABLE_1_SLOTS, Setting
from runtime.monitor.watch import rest_after
from sensorplan import Monitor
from sensorplan.monitoring.regrets import read_setting
from sensorplan.network.history import read_history

PAGE = "monitoring"
PUBLISHED = ("b-kl-ucb", "b-ucb1", "balance-bwk", "pd-bwk")
OURS = ("best", ANYTIME)
# k* and the published policies' regret on Table 1, from an independent implementation.
REFERENCE = {
    ("sample", 28_000): (1, 400, 1524, 538, 488),
    ("sample", 10_000): (3, 316, 1196, 487, 340),
    ("sample", 5000): (6, 85, 551, 212, 101),
    ("sample", 3000): (10, 82, 231, 121, 84),
    ("event", 1500): (3, 332, 1490, 382, 359),
    ("event", 168): (6, 154, 296, 160, 158),
    ("event", 45): (10, 95, 165, 101, 99),
}
CLOSE = " ".join(f"0.{rate}" for rate in range(41, 51))
# The rates, and what else departs from plenty of budget for 28,000 slots.
HARD = {
    "close means, 0.41 to 0.50": (CLOSE, {}),
    "the same, budget 7,000": (CLOSE, {"budget": "7000"}),
    "0.5 and nine of 0.4": ("0.5 0.4x9", {}),
    "0.5 and nine of 0.45": ("0.5 0.45x9", {}),
    "0.5 and 0.47": ("0.5 0.47", {}),
    "200 sparse, five live": ("0.05 0.04 0.03 0.02 0.01 0.001x195", {}),
    "200 sparse, one live": ("0.05 0.002x199", {}),
    "Gaussian, 1 and nine of 0.8, sd 1": ("1 0.8x9", {"noise": 1.0}),
    "faint: 0.5 and nine of 0.48": ("0.5 0.48x9", {}),
    "faint: 0.02 and 27 of 0.01": ("0.02 0.01x27", {}),
}
TABLE_RUNS = 500
TAIL_RUNS = 2000
# `best` was tuned with seed 0, so it is scored with another.
SEED = 1
RANDOM_INSTANCES = 60
# 1 where high readings are the events, and -1 where low ones are.
DATA_SETS = {"beijing-pm25": 1, "germany-pm10": 1, "intel-lab": 1, "molene": -1}
EVENT_SHARES = (0.25, 0.1, 0.03)
REPLAYS = 20


def table_1(_: Path) -> None:
    rows, gains, matches = [], {name: [] for name in OURS}, 0
    for row, (k_star, *expected) in REFERENCE.items():
        found = measure(Setting.uniform(TABLE_1, TABLE_1_SLOTS, *row), runs=TABLE_RUNS, seed=SEED)
        means = {name: regrets.mean[0] for name, regrets in found.items()}
        cells = [f"{means[name]:.0f}" for name in OURS]
        for name, regret in zip(PUBLISHED, expected, strict=True):
            cells.append(f"{means[name]:.0f} ({regret})")
            matches += abs(means[name] - regret) <= max(0.05 * regret, 3 * found[name].error[0])
        rows.append([f"{row[0]}, {row[1]}", str(k_star), *cells])
        for name in OURS:
            gains[name].append(means["b-kl-ucb"] / means[name])
    publish(PAGE, "table-1", ["Charge, budget", "k*", *OURS, *PUBLISHED], rows)
    summary = [
        ["Published policies' figures that match", f"{matches} of {len(PUBLISHED) * len(rows)}"],
        *([f"b-kl-ucb's regret over {n}'s", f"{geometric_mean(gains[n]):.2f}×"] for n in OURS),
    ]
    publish(PAGE, "summary", ["Over the seven rows", "Result"], summary)


def tails(_: Path) -> None:
    rows = []
    for label, (rates, changes) in HARD.items():
        setting = read_setting(rates, changes.get("budget"), None, None, None, changes.get("noise"))
        found = measure(setting, (*OURS, "b-kl-ucb"), TAIL_RUNS, SEED)
        rows.append([label, *(f"{r.mean[0]:.0f} / {r.tail[0]:.0f}" for r in found.values())])
    publish(PAGE, "tails", ["Instance", *OURS, "b-kl-ucb"], rows)


def random_instances(_: Path) -> None:
    """Settings of every kind, none of which had a part in choosing `best`'s level."""
    draws, gains = random.Random(SEED), {name: [] for name in OURS}
    for _ in range(RANDOM_INSTANCES):
        size, slots = draws.choice([3, 10, 30, 100]), draws.choice([2000, 10_000, 50_000])
        shape = draws.choice([(1, 1), (0.5, 10), (0.2, 5), (8, 8)])
        rates = tuple(Fraction(draws.betavariate(*shape)) for _ in range(size))
        charge = draws.choice(["sample", "event"])
        typical = max(rates) if charge == "event" else 1
        shares = [Fraction(draws.uniform(2 / size, 1)) * typical for _ in rates]
        setting = Setting.uniform(rates, slots, charge)
        if draws.random() < 0.5:
            setting = replace(setting, budgets=tuple(share * slots for share in shares))
        else:
            setting = replace(setting, recharges=tuple(shares))
        found = measure(setting, (*OURS, "b-kl-ucb"), 60)
        for name in OURS:
            gains[name].append(found["b-kl-ucb"].mean[0] / found[name].mean[0])
    rows = [
        [name, *(f"{summarise(ratios):.2f}×" for summarise in (geometric_mean, min, max))]
        for name, ratios in gains.items()
    ]
    publish(PAGE, "random", ["Policy", "Geometric mean", "Least", "Most"], rows)


def caught_by_policy(events: list[list[float]], name: str, budget: int, seed: int) -> float:
    """Replay a log, in which NaN is a gap. A silent node is set aside as `monitor` does."""
    policy, horizon = ("best", None) if name == ANYTIME else (name, len(events))
    streaks, caught = [0] * len(events[0]), 0.0
    monitor = Monitor(dict.fromkeys(range(len(streaks)), budget), "sample", policy, horizon, seed)
    for row in events:
        if (node := monitor.choose()) is None:
            continue
        if np.isnan(row[node]):
            monitor.skip(node, rest_after(streaks[node]))
            streaks[node] += 1
        else:
            monitor.update(node, row[node])
            streaks[node], caught = 0, caught + row[node]
    return caught


def caught_in_turn(events: list[list[float]], stays: bool, budget: int, seed: int) -> float:
    """Take the nodes in turn, resting silent ones alike. With `stays`, an event keeps the turn."""
    size = len(events[0])
    order = deque(random.Random(seed).sample(range(size), size))
    left, streaks, ready, caught = [budget] * size, [0] * size, [0] * size, 0.0
    for slot, row in enumerate(events):
        available = [place for place, k in enumerate(order) if left[k] and ready[k] <= slot]
        if not available:
            continue
        order.rotate(-available[0])
        node = order[0]
        if np.isnan(row[node]):
            ready[node] = slot + 1 + rest_after(streaks[node])
            streaks[node] += 1
        else:
            left[node], streaks[node], caught = left[node] - 1, 0, caught + row[node]
        if not (stays and row[node] == 1):
            order.rotate(-1)
    return caught


def real_data(folder: Path) -> None:
    players = {name: (caught_by_policy, name) for name in (*OURS, *PUBLISHED)}
    players |= {"in turn": (caught_in_turn, False), "stay on an event": (caught_in_turn, True)}
    labels, counts = [], []
    for name, sign in DATA_SETS.items():
        values = sign * read_history(folder / name / "readings.csv").values
        for share in EVENT_SHARES:
            past = values > np.nanquantile(values, 1 - share)
            events, budget = np.where(np.isnan(values), np.nan, past).tolist(), len(values) // 4
            labels.append(f"{name}, {share:.0%}")
            counts.append(
                [
                    mean(replay(events, how, budget, seed) for seed in range(REPLAYS))
                    for replay, how in players.values()
                ]
            )
    rows = [[label, *(f"{n:.0f}" for n in row)] for label, row in zip(labels, counts, strict=True)]
    ratios = [geometric_mean(row[0] / row[k] for row in counts) for k in range(len(players))]
    last = ["best over it", *(f"{ratio:.2f}×" for ratio in ratios)]
    publish(PAGE, "real", ["Data, share of events", *players], [*rows, last])


def decisions_a_second(policy: str, setting: Setting) -> tuple[float, float]:
    """Time `Monitor` with the drawing of rewards, and an experiment with its oracle."""
    rates, draw = [float(rate) for rate in setting.rates], random.Random(0).random
    budgets = {node: float(budget) for node, budget in enumerate(setting.budgets)}
    monitor = Monitor(budgets, setting.charge, policy, setting.horizon)
    started = time.process_time()
    for _ in range(setting.horizon):
        node = monitor.choose()
        monitor.update(node, draw() < rates[node])
    middle = time.process_time()
    measure(setting, [policy], 40, threads=1)
    ended = time.process_time()
    return setting.horizon / (middle - started), 40 * setting.horizon / (ended - middle)


def speed(_: Path) -> None:
    settings = [Setting.uniform(TABLE_1, TABLE_1_SLOTS, *row) for row in REFERENCE]
    measure(settings[0], runs=2)
    rows = []
    for policy in ("best", *PUBLISHED):
        live, compiled = zip(*(decisions_a_second(policy, each) for each in settings), strict=True)
        rows.append(
            [
                policy,
                f"{min(live):,.0f} to {max(live):,.0f}",
                f"{min(compiled) / 1e6:.1f} to {max(compiled) / 1e6:.1f} million",
            ]
        )
    publish(PAGE, "speed", ["Policy", "Through `Monitor`", "In `regret`"], rows)


if __name__ == "__main__":
    main(table_1, tails, random_instances, real_data, speed)
