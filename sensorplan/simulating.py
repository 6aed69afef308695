"""Running a simulation for a user, and putting its result in words."""

from dataclasses import asdict, dataclass

from firmware_sim.bench import Run
from firmware_sim.emulation import Emulation
from firmware_sim.simulation import Simulation, simulate
from planner.network import Network
from planner.progress import report
from runtime.plan import Plan
from sensorplan.answers import upkeep_in_words
from sensorplan.fleets import layout_for
from sensorplan.polling import Polling, poll_every_node
from sensorplan.signals import World
from sensorplan.terminal import say, say_table

_REPORT_EVERY = 200


@dataclass(frozen=True)
class Trial:
    """A plan's simulation beside polling every node. `first` is the first query in full."""

    plan: Plan
    source: str
    simulation: Simulation
    polling: Polling
    first: Run

    def fields(self) -> dict[str, object]:
        """Return the result as `--json` prints it."""
        return {
            "network": self.plan.name,
            "question": self.plan.question.in_words(),
            "source": self.source,
            **asdict(self.simulation),
            "polling": asdict(self.polling),
        }


def run_trial(
    plan: Plan,
    world: World,
    seed: int = 0,
    emulation: Emulation | None = None,
    network: Network | None = None,
) -> Trial:
    first: list[Run] = []
    done = 0

    def watch(run: Run) -> None:
        nonlocal done
        if not first:
            first.append(run)
        if done % _REPORT_EVERY == 0:
            report("Simulating", done, len(world.times_s))
        done += 1

    layout = layout_for(network, plan.routes is not None) if network else None
    simulation = simulate(plan, world.signals, world.times_s, emulation, seed, watch, layout)
    polling = poll_every_node(plan, world, seed, network)
    return Trial(plan, world.source, simulation, polling, first[0])


def say_trial(trial: Trial) -> None:
    plan, result, polling = trial.plan, trial.simulation, trial.polling
    unit = f" ({plan.question.unit})" if plan.question.unit else ""
    say(plan.question.in_words())
    say(f"{result.runs:,} queries on {len(plan.nodes):,} emulated nodes, {trial.source}.")
    say()
    regret = f"{result.regret:.3g} ± {result.regret_error:.1g}"
    rows = [
        ["This plan, metered", regret, f"{result.spent:.4g}"],
        ["Its forecast", _figure(result.forecast_regret, 3), f"{result.forecast_spent:.4g}"],
    ]
    if polling.regret is not None:
        rows.append(["Polling every node", f"{polling.regret:.3g}", _figure(polling.spent, 4)])
    say_table(["", f"Regret{unit}", "Energy a query"], rows)
    say()
    for line in _remarks(trial):
        say(line)


def _figure(value: float | None, digits: int) -> str:
    return "unknown" if value is None else f"{value:.{digits}g}"


def _remarks(trial: Trial) -> list[str]:
    plan, result, polled = trial.plan, trial.simulation, trial.polling.spent
    lines = []
    if plan.question.objective == "collect":
        lines.append(f"The readings sum to {result.collected:.4g}; forecast {plan.expected:.4g}.")
    else:
        lines.append(
            f"It named the true {plan.question.find} in {result.exact:.0%} of queries;"
            f" the worst regret was {result.worst_regret:.3g}."
        )
        if polled:
            lines.append(f"It spent {result.spent / polled:.0%} of what polling does.")
    lines.append(f"Budget overruns: {result.overruns}.")
    if result.degraded or result.no_data:
        lines.append(f"Degraded answers: {result.degraded}. With no data: {result.no_data}.")
    if result.presumed:
        lines.append(
            f"The station's accounts show {result.accounted:.4g} a query, of which"
            f" {result.presumed:.3g} is presumed for lost replies."
        )
    if plan.question.alarm is not None:
        lines.append(f"Alarms raised: {result.alarms}.")
    if result.longest_s:
        lines.append(
            f"A query took {result.duration_s:.3g} s, and at most {result.longest_s:.3g} s."
        )
    if result.upkeep:
        work = upkeep_in_words(plan.routes is not None)
        lines.append(f"{work} cost {result.upkeep * result.runs:.4g} more in all.")
    if result.lifetime_days is not None:
        days = f"{result.lifetime_days:,.1f} days"
        lines.append(f"At this rate {result.first_flat}'s battery runs out first, after {days}.")
    if result.flat:
        lines.append(f"Batteries that ran out meanwhile: {len(result.flat)}.")
    return lines
