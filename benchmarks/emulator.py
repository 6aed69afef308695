"""The emulator's verdicts: budgets amid faults, regret under loss, sleeping nodes, and its speed.

Run `python -m benchmarks.emulator DATA_DIR`.
"""

import tempfile
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

from msgspec import structs

import sensorplan
from benchmarks.generated import write_network
from benchmarks.pages import main, publish
from benchmarks.processes import SENSORPLAN, measure
from firmware_sim.emulation import Emulation
from firmware_sim.profiles import RADIOS, SENSORS
from firmware_sim.simulation import Simulation, query_times, simulate
from planner.lifetime import forecast_lifetimes
from planner.network import Network
from runtime.plan import Plan
from runtime.service.journal import Journal
from runtime.spec import DAY_S, Listen, Schedule
from runtime.windows import forecast_duration
from sensorplan.fleets import layout_for
from sensorplan.signals import signals_for
from tests.fuzz import fuzz_nodes, fuzz_plans, fuzz_station

QUERIES = 10_000
EXAMPLES = Path(__file__).parents[1] / "examples"
STORM = Emulation(loss=0.3, duplicates=0.2, reboots=0.02, corruption=0.02, jitter_s=0.4)


def generated(model: str, size: int = 50, **budget: float) -> Network:
    with tempfile.TemporaryDirectory() as name:
        return sensorplan.load_network(write_network(Path(name), size, model=model, budget=budget))


def run(network: Network, plan: Plan, faults: Emulation, queries: int = QUERIES) -> Simulation:
    times_s, layout = islice(query_times(plan), queries), layout_for(network, network.travel.relay)
    return simulate(plan, signals_for(network, 1), times_s, faults, layout=layout)


def faults(_: Path) -> None:
    valley = sensorplan.load_network(EXAMPLES / "mesh" / "network.yaml")
    cases = {
        "50 on a star; sensing 80, travel 15": generated("star", sensing=80, travel=15),
        "50 on a star; total 40": generated("star", total=40),
        "50 on a route; sensing 80, travel 3000": generated("plane", sensing=80, travel=3000),
        "The orchard, fitted; average and total": sensorplan.load_network(
            EXAMPLES / "orchard" / "network.yaml"
        ),
        "The valley, relayed; sensing and travel": replace(
            valley, travel=structs.replace(valley.travel, relay=True)
        ),
    }
    rows = []
    for name, network in cases.items():
        storm = replace(STORM, reboots=0.001, jitter_s=0.02) if network.travel.relay else STORM
        result = run(network, sensorplan.plan(network), storm)
        counts = (result.runs, result.overruns, result.degraded, result.no_data)
        energies = (result.spent, result.accounted, result.presumed)
        rows.append((name, *(f"{n:,}" for n in counts), *(f"{x:.4g}" for x in energies)))
    header = ("Queries", "Overruns", "Degraded", "No data", "Metered", "Accounted", "Presumed")
    publish("emulator", "faults", ("Network and budget", *header), rows)


def loss(_: Path) -> None:
    network = generated("star", sensing=80, travel=15)
    plan = sensorplan.plan(network)
    clean = run(network, plan, Emulation())
    rows = []
    for share, travel in ((0.0, 15.0), (0.3, 45.0), (0.3, 30.0), (0.3, 15.0)):
        roomy = structs.replace(plan, budget=structs.replace(plan.budget, travel=travel))
        result = run(network, roomy, Emulation(loss=share)) if share else clean
        regret = f"{result.regret:.4f} ± {result.regret_error:.4f}"
        ratio = f"{result.regret / clean.regret:.2f}"
        rows.append((f"{share:.0%}", f"{travel:g}", f"{result.travel:.1f}", regret, ratio))
    header = ("Loss each way", "Travel budget", "Travel spent", "Regret", "Against no loss")
    publish("emulator", "loss", header, rows)


def sleepers(_: Path) -> None:
    radio, listen = RADIOS["cc2420"], Listen(600.0, 2.0)
    duty = listen.for_s / listen.every_s
    joules = {
        "cost": SENSORS["scd41"][:1],
        "wake": 2 * radio.airtime_s(51) * radio.sending_w,
        "idle": DAY_S * (duty * radio.listening_w + (1 - duty) * radio.sleeping_w),
    }
    drifting = Emulation(drift_ppm=50, delay_s=0.01)
    profiled = replace(drifting, radio="cc2420", sensor="scd41")
    stated = {"cost": (0.02,), "wake": 0.15, "idle": 5.0}
    cases = {
        "Stated costs, hourly": (stated, 3600.0, drifting),
        "Stated costs, every 10 minutes": (stated, 600.0, drifting),
        "CC2420 and SCD41, hourly": (joules, 3600.0, profiled),
    }
    rows = []
    for name, (keys, every_s, emulation) in cases.items():
        network = generated("star", 20, sensing=40 * keys["cost"][0])
        nodes = [structs.replace(n, listen=listen, battery=30_000.0, **keys) for n in network.nodes]
        network = replace(network, nodes=tuple(nodes), schedule=Schedule(every_s))
        plan = sensorplan.plan(network)
        result = run(network, plan, emulation, round(30 * DAY_S / every_s))
        days = forecast_lifetimes(network, plan).plan.days
        rows.append(
            (
                *(name, f"{result.runs:,}", len(plan.tour), result.degraded + result.no_data),
                *(f"{forecast_duration(plan).pass_s:.0f}", f"{result.longest_s:.1f}"),
                *(f"{days:.0f}", f"{result.lifetime_days:.0f}"),
                f"{days / result.lifetime_days - 1:+.1%}",
            )
        )
    times = ("Longest query s, forecast", "Metered")
    lives = ("Lifetime days, forecast", "Metered", "Gap")
    publish("emulator", "sleepers", ("Case", "Queries", "Stops", "Troubled", *times, *lives), rows)


def fuzz(_: Path) -> None:
    fitted = sensorplan.plan(sensorplan.load_network(EXAMPLES / "orchard" / "network.yaml"))
    with tempfile.TemporaryDirectory() as name, Journal(Path(name)) as journal:
        runs = {
            "Frames to nodes": fuzz_nodes(300_000, seed=1),
            "Queries with damaged replies": fuzz_station(30_000, seed=1),
            "Plans deployed": fuzz_plans(journal, 30_000, seed=1, plans=[fitted]),
        }
    rows = [
        (name, f"{ends.total():,}", ", ".join(f"{n:,} {end}" for end, n in sorted(ends.items())))
        for name, ends in runs.items()
    ]
    publish("emulator", "fuzz", ("Input", "Count", "Outcomes"), rows)


def speed(data: Path) -> None:
    rows, queries = [], 3000
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        history = (data / "intel-lab" / "readings.csv").resolve()
        (folder / "intel.yaml").write_text(f"budget: {{average: 5}}\nhistory: {history}\n")
        cases = {
            "50 on a star, 40 to spend": generated("star", total=40),
            "50 on a route, 80 readings": generated("plane", sensing=80, travel=3000),
            "50 on a star, 160 readings": generated("star", sensing=160),
            "Intel lab, fitted, 5 readings": sensorplan.load_network(folder / "intel.yaml"),
        }
        for case, network in cases.items():
            plan = sensorplan.plan(network)
            plan.save(folder / "plan.json")
            started_s = time.process_time()
            run(network, plan, Emulation(), queries)
            rate = queries / (time.process_time() - started_s)
            command = [SENSORPLAN, "simulate", "plan.json", "--runs", "1000"]
            used = measure(command + ["--network", "intel.yaml"] * bool(network.history), folder)
            assert used.status == 0, used.output
            visits = f"{sum(plan.forecast.visits):.1f}"
            rows.append((case, visits, f"{rate:,.0f}", f"{used.cpu_s:.2f}"))
    header = ("Plan", "Visits a query", "Queries a second", "The command, CPU s")
    publish("emulator", "speed", header, rows)


if __name__ == "__main__":
    main(speed, sleepers, loss, faults, fuzz)
