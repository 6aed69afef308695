"""What a watch has caught and spent since its state was begun."""

from dataclasses import dataclass

from runtime.monitor.watch import Watch
from sensorplan.terminal import say, say_table

_ROWS_SHOWN = 30


@dataclass(frozen=True)
class NodeSummary:
    """`rate` is events for each sample, and `battery` the energy left, if the node has a limit."""

    node: str
    samples: int
    events: int
    rate: float | None
    silences: int
    spent: float
    battery: float | None


@dataclass(frozen=True)
class Summary:
    network: str
    question: str
    emulated: bool
    policy: str
    slots: int
    samples: int
    events: int
    spent: float
    nodes: list[NodeSummary]


def summary(watch: Watch, at_s: float) -> Summary:
    terms, standings, nodes = watch.terms, watch.monitor.standings(), []
    for node in terms.nodes:
        tally, standing = watch.progress.tallies[node.id], standings[node.id]
        battery = None if node.battery is None else max(0.0, watch.energy_left(node, at_s))
        counts = (standing.samples, tally.events, standing.mean, tally.silences)
        nodes.append(NodeSummary(node.id, *counts, tally.spent, battery))
    return Summary(
        network=terms.subject.network,
        question=terms.subject.in_words(),
        emulated=terms.subject.emulated,
        policy=terms.policy,
        slots=watch.progress.slots,
        samples=sum(node.samples for node in nodes),
        events=sum(node.events for node in nodes),
        spent=sum(node.spent for node in nodes),
        nodes=sorted(nodes, key=lambda node: (-node.events, -node.samples)),
    )


def say_summary(result: Summary) -> None:
    say(result.question)
    say(
        f"{result.events:,} events in {result.samples:,} samples over {result.slots:,} slots"
        f"{' on emulated nodes' if result.emulated else ''}, for {result.spent:,.6g} of energy.\n"
    )
    rows = (
        [
            node.node,
            f"{node.samples:,}",
            f"{node.events:,}",
            "" if node.rate is None else f"{node.rate:.1%}",
            f"{node.silences:,}",
            f"{node.spent:,.6g}",
            "" if node.battery is None else f"{node.battery:,.6g}",
        ]
        for node in result.nodes[:_ROWS_SHOWN]
    )
    say_table(["Node", "Samples", "Events", "Rate", "Silent", "Spent", "Battery left"], rows)
    if (more := len(result.nodes) - _ROWS_SHOWN) > 0:
        say(f"and {more:,} more nodes, which --json lists")
